/* What it takes to even out a phase over the ranks, for findings and for `simulate`. */
#ifndef ANALYZER_PHASES_BALANCING_H
#define ANALYZER_PHASES_BALANCING_H

#include "analyzer/results/phases.h"

/* Whether at least three quarters of the ranks run it. A phase that fewer run cannot be evened out
 * by itself, as the others may do the same work, or other work, at another place. */
static inline bool phase_is_common(const struct trace *trace, const struct phases *phases,
                                   size_t label)
{
    size_t present = 0, running = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        present += rank_is_present(trace, rank);
        running += phases_share(phases, rank, label)->bursts > 0;
    }
    return label && 4 * running >= 3 * present;
}

/* Whether the busiest rank has more bursts in the phase than the idlest, more than longer ones. The
 * ranks may meet between their first bursts, so stretching those of a light rank would delay all.
 */
static inline bool phase_differs_in_visits(const struct trace *trace, const struct phases *phases,
                                           size_t label)
{
    const struct thread_share *most = NULL, *least = NULL;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct thread_share *share = phases_share(phases, rank, label);
        if (share->bursts && (!most || share->time_ns > most->time_ns))
            most = share;
        if (share->bursts && (!least || share->time_ns < least->time_ns))
            least = share;
    }
    return most && least && most->bursts > least->bursts + 1 &&
           (double)most->bursts / (double)least->bursts >
               fmax(1.1, sqrt((double)most->time_ns / (double)least->time_ns));
}

/* Each of a rank's bursts in the phase is multiplied by `factor`, and then gets `added_ns`. */
struct balancing {
    double factor, added_ns;
};

/* Brings a rank's work to the target. Where it has next to none, the lengths of its bursts say
 * nothing of where more would go, and all get the same. */
static inline struct balancing balancing_to(double target_ns, double work_ns, uint64_t bursts)
{
    const double most_growth = 4;
    if (!bursts || work_ns <= 0)
        return (struct balancing){1, 0};
    return target_ns <= most_growth * work_ns
               ? (struct balancing){target_ns / work_ns, 0}
               : (struct balancing){1, (target_ns - work_ns) / (double)bursts};
}

/* Most MPI libraries move a message only while both ranks are in a call. So a rank that computes
 * between a post and its completion, and is done first, waits there for the other's progress. The
 * replay takes that for the call's own time. Evening out the computation takes the rank's lead
 * away, and must take as much out of the calls right after it for which this is true. */
static inline bool step_may_await_progress(const struct step *step)
{
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++)
        if (op->kind == OP_SEND_DONE || op->kind == OP_RECV_DONE || op->kind == OP_COLLECTIVE_DONE)
            return true;
    return false;
}

#endif
