/* The part of a run that an analysis covers. */
#ifndef SIMULATOR_REPLAY_FOCUS_H
#define SIMULATOR_REPLAY_FOCUS_H

#include "formats/model/trace.h"

struct focus {
    struct interval window;
    bool ends_at_finalize; /* a rank does nothing useful once it has entered MPI_Finalize */
    uint32_t region;       /* only time inside this routine counts; NO_ID for all */
};

/* The window as it applies to one thread. */
static inline struct interval focus_window(const struct focus *focus, const struct thread *thread)
{
    struct interval window = focus->window;
    if (focus->ends_at_finalize && thread->finalize_enter_ns != NO_TIME)
        window.to_ns = CLAMP(thread->finalize_enter_ns, window.from_ns, window.to_ns);
    return window;
}

static inline int64_t overlap_ns(struct interval window, int64_t from_ns, int64_t to_ns)
{
    int64_t length_ns = MINIMUM(to_ns, window.to_ns) - MAXIMUM(from_ns, window.from_ns);
    return MAXIMUM(length_ns, 0);
}

/* Tracks how many times a thread is inside the focus's region: gives the depth after the step from
 * that before it. Time counts while the depth is above 0. */
static inline uint32_t focus_follow(const struct focus *focus, const struct step *step,
                                    uint32_t depth)
{
    if (step->routine != focus->region)
        return depth;
    return step->kind == STEP_ENTER ? depth + 1 : depth - (step->kind == STEP_LEAVE && depth > 0);
}

/* The depth at the start of a thread. Without a region it is 1, and stays so. */
static inline uint32_t focus_depth(const struct focus *focus)
{
    return focus->region == NO_ID;
}

/* The part of a call's flush op that lies within the call. */
static inline struct interval flush_interval(const struct step *step, const struct op *op)
{
    int64_t from_ns = MINIMUM(step->enter_ns + op->offset_ns, step->leave_ns);
    return (struct interval){from_ns, MINIMUM(from_ns + op->length_ns, step->leave_ns)};
}

/* The recorder's flushes during the step, within `window`. */
static inline int64_t flushes_in_ns(const struct step *step, struct interval window)
{
    int64_t sum_ns = 0;
    for (uint32_t i = 0; i < step->op_count; i++) {
        if (step->ops[i].kind == OP_FLUSH) {
            struct interval flush = flush_interval(step, &step->ops[i]);
            sum_ns = MINIMUM(sum_ns + overlap_ns(window, flush.from_ns, flush.to_ns),
                             overlap_ns(window, step->enter_ns, step->leave_ns));
        }
    }
    return sum_ns;
}

/* Time that a faster network would not shorten. */
struct kept_time {
    int64_t all_ns;
    int64_t io_ns; /* the part of it that is file I/O */
};

/* Of the part of the step within `window`: all of it if it is not an MPI call or is file I/O, and
 * otherwise the recorder's flushes during the call. */
static inline struct kept_time kept_time(const struct trace *trace, const struct step *step,
                                         struct interval window)
{
    bool is_io = step_is_file_io(trace, step);
    if (step->kind == STEP_CALL && !is_io)
        return (struct kept_time){flushes_in_ns(step, window), 0};
    int64_t length_ns = overlap_ns(window, step->enter_ns, step->leave_ns);
    return (struct kept_time){length_ns, is_io ? length_ns - flushes_in_ns(step, window) : 0};
}

static inline int64_t kept_ns(const struct trace *trace, const struct step *step,
                              struct interval window)
{
    return kept_time(trace, step, window).all_ns;
}

#endif
