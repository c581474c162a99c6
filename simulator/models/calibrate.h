/* Estimates the network's costs from a trace. It fits them to the time that each call took after
 * the calls that it waited for had been entered. The total runtime plays no part. */
#ifndef SIMULATOR_MODELS_CALIBRATE_H
#define SIMULATOR_MODELS_CALIBRATE_H

#include "simulator/models/network.h"
#include "simulator/replay/focus.h"

/* Estimates the size from which sends wait for their receivers. `*limit_bytes` comes in as a
 * default, and is changed only as far as the trace contradicts it. */
bool calibrate_eager_limit(const struct trace *trace, uint64_t *limit_bytes, struct error *error);

/* A kind of link that the trace does not use is not `measured`, and gets the costs of the other. */
bool calibrate(const struct trace *trace, const struct focus *focus, uint64_t eager_limit_bytes,
               struct link_costs links[LINK_COUNT], bool measured[LINK_COUNT], struct error *error);

#endif
