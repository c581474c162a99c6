/* Clustering by counters or length knows nothing of the program. These two steps use the call sites
 * to split and join its clusters. */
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
stretch_list stretches_list(const struct cells *cells);

/* Separates large parts of a cluster that lie between different call sites. Gives the number of
 * clusters. */
uint32_t refine_split_by_site(struct cells *cells);

/* Joins clusters that are the same code, with other loads on other threads or entered from another
 * call. True if it joined any, after which labels_rank is needed. */
bool refine_join(const struct trace *trace, struct cells *cells, const struct tally *tally);

#endif
