/* The walk that adds up the functions, calls, messages and regions of each rank for a profile. */
#ifndef ANALYZER_PROFILE_RANK_SUMS_H
#define ANALYZER_PROFILE_RANK_SUMS_H

#include "analyzer/profile/call_paths.h"
#include "analyzer/profile/call_sites.h"
#include "analyzer/profile/files.h"
#include "analyzer/profile/functions.h"

/* The sums of all ranks. Those that need no finishing go straight into the profile, whose matrix,
 * calls and ranks must have their sizes. */
struct profile_sums {
    struct profile *profile;
    struct call_paths paths;
    struct function_tally functions;
    struct site_tally sites;
};

bool rank_sums_add(const struct trace *trace, const struct focus *focus, struct profile_sums *sums,
                   struct error *error);

#endif
