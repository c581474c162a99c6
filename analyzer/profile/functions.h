/* Adds up the useful time of each function, rank by rank. */
#ifndef ANALYZER_PROFILE_FUNCTIONS_H
#define ANALYZER_PROFILE_FUNCTIONS_H

#include "analyzer/results/profile.h"

struct function_sums;

struct function_tally {
    struct attribution attribution;
    struct function_sums *sums; /* by function */
    bool maps_ranks;
    id_array of_rank; /* the functions that have time in the rank at hand */
    uint64_t paths;   /* counts the paths that have been added up */
};

struct function_tally function_tally_new(const struct trace *trace, bool maps_ranks);

/* Call it once all threads of the rank have been merged into `attribution`, and before those of the
 * next. */
void function_tally_end_rank(struct function_tally *tally, struct profile *profile, size_t rank);

/* In place of that, for all ranks of a summary. */
void function_tally_take_totals(struct function_tally *tally, struct profile *profile);

/* Fills profile->code, and frees the tally. */
void function_tally_finish(struct function_tally *tally, struct profile *profile);

#endif
