/* Period detection. It finds an iteration marker: a call that recurs at steady intervals, each time
 * after a burst of some least length. */
#ifndef ANALYZER_WINDOW_PERIOD_H
#define ANALYZER_WINDOW_PERIOD_H

#include "simulator/replay/burst.h"

enum { LEAST_ITERATIONS = 3, PREDECESSORS = 6 };

struct iteration_marker {
    place_id place; /* 0 if there is none */
    int64_t least_burst_ns;
    place_id not_after[PREDECESSORS]; /* calls right after which it does not count; 0 ends them */
};

bool period_find_marker(const struct trace *trace, const struct thread *thread,
                        struct interval within, struct iteration_marker *marker,
                        struct error *error);

/* Walks the calls of a thread that lie within an interval. Close its cursor afterwards. */
struct calls {
    struct cursor cursor;
    struct interval within;
    uint64_t number; /* from 1 */
    place_id previous, place;
    int64_t start_ns, burst_ns; /* of the computation since the last call */
};

static inline struct calls calls_open(const struct trace *trace, const struct thread *thread,
                                      struct interval within, struct error *error)
{
    return (struct calls){.cursor = cursor_open(trace, thread, error), .within = within};
}

__attribute__((always_inline)) static inline bool calls_next(struct calls *calls)
{
    const struct step *step = &calls->cursor.step;
    calls->start_ns = MAXIMUM(calls->number ? step->leave_ns : calls->cursor.thread->begin_ns,
                              calls->within.from_ns);
    calls->burst_ns = 0;
    while (cursor_next(&calls->cursor) && step->enter_ns < calls->within.to_ns) {
        calls->burst_ns += overlap_ns(calls->within, calls->cursor.burst_from_ns, step->enter_ns);
        if ((step->kind == STEP_CALL || step->site) && step->enter_ns >= calls->within.from_ns) {
            calls->previous = calls->place;
            calls->place = place_of_step(step);
            calls->number++;
            return true;
        }
    }
    return false;
}

static inline bool calls_at(const struct calls *calls, const struct iteration_marker *marker)
{
    bool at = calls->place == marker->place && calls->burst_ns >= marker->least_burst_ns;
    for (size_t i = 0; at && i < PREDECESSORS && marker->not_after[i]; i++)
        at = calls->previous != marker->not_after[i];
    return at;
}

#endif
