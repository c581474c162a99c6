/* Finds when each call waited, why and for whom. doc/waits.md defines the states. */
#ifndef SIMULATOR_MODELS_WAIT_STATES_H
#define SIMULATOR_MODELS_WAIT_STATES_H

#include "formats/model/interval_log.h"
#include "simulator/replay/burst.h"

enum wait_state {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_AT_BARRIER,
    WAIT_AT_NXN,
    WAIT_LATE_BROADCAST,
    WAIT_EARLY_REDUCE,
    WAIT_OTHER,
    WAIT_STATES
};

/* One that returns false has set the error. */
typedef bool wait_visitor(void *context, const struct thread *thread, place_id place,
                          enum wait_state state, int64_t length_ns);

/* Calls `visit` for each call and state in which it waited. Also appends each call's wait to its
 * thread's list in `waits`, with the thread that it waited for longest as the value. */
bool wait_states_find(const struct trace *trace, const struct focus *focus, wait_visitor *visit,
                      void *context, struct interval_log *waits, struct error *error);

#endif
