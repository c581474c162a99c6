/* Finds when each call waited, why and for whom. doc/waits.md defines the states. */
#ifndef SIMULATOR_MODELS_WAIT_STATES_H
#define SIMULATOR_MODELS_WAIT_STATES_H

#include "formats/model/interval_log.h"
#include "simulator/replay/burst.h"
#include "simulator/replay/replay.h"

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

typedef void wait_visitor(void *context, const struct thread *thread, place_id place,
                          enum wait_state state, int64_t length_ns);

/* The rules of the replay, under which every send depends on its receive. */
#define WAIT_RULES ((struct rules){RULES_CAUSAL, 0})

/* A model without lanes, for a replay_analysis. It calls `visit` for each call and state in which
 * it waited. Part 0 also empties `waits`, and appends the wait of each call of all parts to its
 * thread's list, with the thread that it waited for longest as the value. */
struct replay_model wait_states_start(const struct part *part, const id_array *threads,
                                      const struct focus *focus, wait_visitor *visit, void *context,
                                      struct interval_log *waits);

/* Frees the model's context, and gives that of `visit`. */
void *wait_states_finish(void *context);

#endif
