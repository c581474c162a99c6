/* The runtime on an ideal network: the replay with calls that take no time except to wait. */
#ifndef SIMULATOR_MODELS_IDEAL_H
#define SIMULATOR_MODELS_IDEAL_H

#include "simulator/replay/focus.h"
#include "simulator/replay/replay.h"

/* With a region, it is the longest time that a rank spends in it, each visit starting when it
 * really did. */
bool ideal_runtime(const struct trace *trace, const struct rules *rules, const struct focus *focus,
                   int64_t *runtime_ns, struct replay_report *report, struct error *error);

#endif
