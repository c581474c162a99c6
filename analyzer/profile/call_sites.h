/* Adds up the MPI calls by routine and call path. A zeroed tally is empty. */
#ifndef ANALYZER_PROFILE_CALL_SITES_H
#define ANALYZER_PROFILE_CALL_SITES_H

#include "analyzer/results/profile.h"

struct site_sums;

struct site_tally {
    ARRAY(struct site_sums) sums;
    struct map index;
};

/* The sums for the step's call, to add to. If it has no site, the open regions stand in. */
struct site_profile *site_tally_find(struct site_tally *tally,
                                     const struct attribution *attribution,
                                     const struct step *step);

/* Fills profile->sites, and frees the tally. */
void site_tally_finish(struct site_tally *tally, const struct function_tree *tree,
                       struct profile *profile);

#endif
