/* What follows from the waits of wait_states.h: the critical path, and who is to blame. */
#ifndef SIMULATOR_MODELS_CAUSES_H
#define SIMULATOR_MODELS_CAUSES_H

#include "formats/model/interval_log.h"
#include "simulator/replay/focus.h"

/* `waits` is from wait_states_start. Appends to `path`, for each thread, the intervals in which the
 * critical path runs through it. They come latest first, and have the value 1. */
bool causes_critical_path(const struct focus *focus, struct interval_log *waits,
                          struct interval_log *path, struct error *error);

/* Appends to `blame`, in order of time, the intervals in which a thread is not waiting itself while
 * others wait for it, directly or through a chain of waits. The value is how many do. */
bool causes_blame(struct interval_log *waits, struct interval_log *blame, struct error *error);

#endif
