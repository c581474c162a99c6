/* Fits the costs of a network to what the calls of a trace took once nothing held them up. The
 * runtime plays no part in the fit. */
#ifndef SIMULATOR_MODELS_CALIBRATE_H
#define SIMULATOR_MODELS_CALIBRATE_H

#include "simulator/models/network.h"
#include "simulator/replay/focus.h"

/* The least size at which sends are seen to wait for their receivers. Leaves the limit if none
 * does. */
bool calibrate_eager_limit(const struct trace *trace, uint64_t *limit_bytes, struct error *error);

/* A link that the trace does not use gets the costs of the other, and `measured` is false for it.
 */
bool calibrate(const struct trace *trace, const struct focus *focus, uint64_t eager_limit_bytes,
               struct link_costs links[LINK_COUNT], bool measured[LINK_COUNT], struct error *error);

#endif
