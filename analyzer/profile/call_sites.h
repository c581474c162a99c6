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

/* Puts the tally into a buffer and empties it; and adds the tally from a buffer, where `nodes` is
 * what attribution_merge gave for its regions. */
void site_tally_hand_over(struct site_tally *tally, byte_array *buffer);
void site_tally_merge(struct site_tally *tally, const void **at, const id_array *nodes);

/* Fills profile->sites, and frees the tally. */
void site_tally_finish(struct site_tally *tally, const struct function_tree *tree,
                       struct profile *profile);

#endif
