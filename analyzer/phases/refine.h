/* Clustering by counters or length knows nothing of the program. These two steps turn its clusters
 * into pieces of code. doc/structure.md gives the rules. */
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

/* Gives the bursts between two known places one label, whatever their clusters. Gives the number of
 * labels. */
uint32_t refine_by_place(const struct trace *trace, struct cells *cells);

/* Gives bursts that are in no cluster the label of all the others between the same places, where
 * those have only one. */
void refine_adopt_outliers(struct cells *cells);

/* joining.c. Joins labels that are the same code, with other loads on other threads, or entered or
 * left through another call. True if it joined any, after which labels_rank is needed. */
bool refine_join(const struct trace *trace, struct cells *cells, const struct tally *tally);

/* Whether the place is in the source, and not only the name of a call. */
static inline bool place_is_known(place_id place)
{
    return place_site(place) || place_kind(place) == STEP_ENTER || place_kind(place) == STEP_LEAVE;
}

static inline bool stretch_is_known(place_id before, place_id after)
{
    return place_is_known(before) || place_is_known(after);
}

#endif
