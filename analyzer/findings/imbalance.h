/* What the search for uneven work (imbalance.c) shares with the wording of its findings
 * (imbalance_text.c). */
#ifndef ANALYZER_FINDINGS_IMBALANCE_H
#define ANALYZER_FINDINGS_IMBALANCE_H

#include "analyzer/findings/culprits.h"

/* Of the work in some pools (struct run_traits). */
struct imbalance {
    double *work_ns; /* by rank; NAN for one that runs none of them */
    size_t busiest, idlest;
    double average_ns, excess_ns; /* the second is of the busiest rank over that */
};

/* `pools` has a bit for each. The caller frees work_ns. */
struct imbalance imbalance_of(const struct diagnosis *diagnosis, uint32_t pools);

/* One function's own imbalance, within that of the pools in which it runs. */
struct own_part {
    double *over_average_ns; /* by rank; NULL if it is not known */
    double most_saving_ns;   /* as other functions may be heavy on other ranks */
};

/* The caller frees over_average_ns. */
struct own_part own_part_of(const struct diagnosis *diagnosis, uint32_t pools, uint32_t node);

/* Of the pool's excess, by an earlier finding or by a chain. */
static inline double share_explained(const struct diagnosis *diagnosis, size_t pool)
{
    return diagnosis->balanced.evened[pool] + diagnosis->chain_shares[pool];
}

/* The message cites the times in `pools`, and the fix evens out `changed_pools`. */
void describe_imbalance(const struct diagnosis *diagnosis, uint32_t pools, uint32_t changed_pools,
                        const struct node_excess *nodes, struct blame blame,
                        struct finding *finding);

#endif
