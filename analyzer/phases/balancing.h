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

#endif
