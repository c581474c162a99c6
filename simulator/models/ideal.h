/* The runtime on an ideal network, with no latency and unlimited bandwidth: a replay in which an
 * MPI call takes no time except to wait for other calls. */
#ifndef SIMULATOR_MODELS_IDEAL_H
#define SIMULATOR_MODELS_IDEAL_H

#include "simulator/replay/focus.h"
#include "simulator/replay/replay.h"

/* If the focus has a region, the result is the longest total time that any rank spends in it. Each
 * visit to the region then starts at its recorded time. */
bool ideal_runtime(const struct trace *trace, const struct rules *rules, const struct focus *focus,
                   int64_t *runtime_ns, struct replay_report *report, struct error *error);

#endif
