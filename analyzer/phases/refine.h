/* Density knows nothing of the program. These two steps bring the clusters in line with its source.
 */
#ifndef ANALYZER_PHASES_REFINE_H
#define ANALYZER_PHASES_REFINE_H

#include "analyzer/phases/tally.h"

/* The time of one label between two places. */
struct stretch {
    place_id before, after;
    uint32_t label;
    int64_t time_ns;
};

typedef ARRAY(struct stretch) stretch_list;

/* By falling time. The caller frees the list. */
bool stretches_list(const struct cells *cells, stretch_list *list);

/* Separates large parts of a cluster that lie between different call sites. Gives the number of
 * clusters, or NO_ID when memory runs out. */
uint32_t refine_split_by_site(struct cells *cells);

/* Joins clusters that are one phase with different loads on different threads, or with another way
 * in. Sets *joined, after which the labels need ranking. */
bool refine_join(const struct trace *trace, struct cells *cells, const struct tally *tally,
                 bool *joined);

#endif
