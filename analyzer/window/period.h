/* Period detection. It finds an iteration marker: a call that recurs at steady intervals, each time
 * after a burst of some least length. */
#ifndef ANALYZER_WINDOW_PERIOD_H
#define ANALYZER_WINDOW_PERIOD_H

#include "simulator/replay/burst.h"

enum { LEAST_ITERATIONS = 3, PREDECESSORS = 6 };

struct iteration_marker {
    place_id place;   /* 0 if there is none */
    bool at_any_site; /* the routine alone decides, and `place` has no site */
    int64_t least_burst_ns;
    place_id not_after[PREDECESSORS]; /* calls right after which it does not count; 0 ends them */
};

struct period_choice {
    struct iteration_marker marker;
    place_id busiest; /* the call that ends most computation, even if there is no marker */
    place_id other;   /* a call of a long loop before or after the marker's, or 0 */
};

/* `allowed` is NULL, or says of each site whether its calls may be chosen. */
bool period_find_marker(const struct trace *trace, const struct thread *thread,
                        struct interval within, const bool *allowed, struct period_choice *choice,
                        struct error *error);

/* Without paths, one place may stand for several in the program, and only the lengths of the bursts
 * before it tell those apart. */
bool trace_has_paths(const struct trace *trace);

/* Walks the calls of a thread that lie within an interval. OpenMP constructs count as calls, but
 * not waits for a lock, which come by chance. Close its cursor afterwards. */
struct calls {
    struct cursor cursor;
    struct interval within;
    uint32_t region; /* whose entries count as calls too, or 0 */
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
        bool is_call =
            step->kind == STEP_CALL ||
            (step->site && !calls->cursor.trace->routines.items[step->routine].is_lock) ||
            (step->kind == STEP_ENTER && step->routine == calls->region);
        if (is_call && step->enter_ns >= calls->within.from_ns) {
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
    place_id place = calls->place - (marker->at_any_site ? place_site(calls->place) : 0);
    bool at = place == marker->place && calls->burst_ns >= marker->least_burst_ns;
    for (size_t i = 0; at && i < PREDECESSORS && marker->not_after[i]; i++)
        at = calls->previous != marker->not_after[i];
    return at;
}

#endif
