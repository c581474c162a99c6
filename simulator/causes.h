/* What follows from the waits of wait_states.h: the critical path, and who is to blame. */
#ifndef SIMULATOR_CAUSES_H
#define SIMULATOR_CAUSES_H

#include "formats/model/ledger.h"
#include "simulator/focus.h"

/* Appends to each thread's lane its stretches of the path, the latest first, with the value 1. */
bool causes_critical_path(const struct focus *focus, struct ledger *waits, struct ledger *path,
                          struct error *error);

/* Appends, in order, the stretches in which a thread that does not wait holds others up, directly
 * or through a chain. The value is how many. */
bool causes_blame(struct ledger *waits, struct ledger *blame, struct error *error);

#endif
