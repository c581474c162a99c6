/* What follows from the waits of wait_states.h: the critical path, and who is to blame. */
#ifndef SIMULATOR_MODELS_CAUSES_H
#define SIMULATOR_MODELS_CAUSES_H

#include "formats/model/interval_log.h"
#include "simulator/replay/focus.h"

/* Appends to each thread's lane its stretches of the path, the latest first, with the value 1. */
bool causes_critical_path(const struct focus *focus, struct interval_log *waits,
                          struct interval_log *path, struct error *error);

/* Appends, in order, the stretches in which a thread that does not wait holds others up, directly
 * or through a chain. The value is how many. */
bool causes_blame(struct interval_log *waits, struct interval_log *blame, struct error *error);

#endif
