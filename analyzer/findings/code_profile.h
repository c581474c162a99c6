/* Fills and queries a code profile: how much of each phase, and of its unevenness, lies in each
 * function. It keeps sums alone, so its size does not grow with the number of ranks. */
#ifndef ANALYZER_FINDINGS_CODE_PROFILE_H
#define ANALYZER_FINDINGS_CODE_PROFILE_H

#include "analyzer/phases/blame.h"
#include "analyzer/results/findings.h"
#include "analyzer/results/phases.h"

/* How often one thread was seen at one place of the code, within one phase. */
struct sighting {
    uint32_t label;
    uint32_t place;             /* a site; or without samples a region, or 0 outside all */
    double count;               /* of samples; or without them, of nanoseconds */
    double lengths_ns, squares; /* of the bursts, summed over that count */
};

/* One thread's part in one phase. */
struct thread_work {
    double time_ns, bursts;
    double over_ranks_ns, over_team_ns; /* by how much it exceeds those averages */
};

/* One rank's main thread in a node, within one phase. */
struct rank_use {
    uint32_t rank, label, node;
    float time_ns, variance;
};

typedef ARRAY(struct rank_use) rank_use_list;

/* `work` is by label. Unless `of_ranks` is NULL, the nodes that have a hundredth of the thread's
 * time are added to it, with a rank of 0. */
void code_profile_add(struct code_profile *profile, rank_use_list *of_ranks,
                      const struct trace *trace, const struct phases *phases, bool has_samples,
                      const struct thread_work *work, const struct sighting *sightings,
                      size_t count);

/* 0 if the phase never runs there. */
double code_profile_sum(const struct code_profile *profile, enum contrast contrast, uint32_t label,
                        uint32_t node);

/* For each node, the sum of the contrast over the phases, each multiplied by its weight. The caller
 * frees it. */
struct node_excess *code_profile_excess(const struct code_profile *profile, enum contrast contrast,
                                        const double weights[MAX_PHASES + 1]);

#endif
