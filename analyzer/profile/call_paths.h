/* The tree of named regions, with the time in each. A zeroed tree is empty. */
#ifndef ANALYZER_PROFILE_CALL_PATHS_H
#define ANALYZER_PROFILE_CALL_PATHS_H

#include "analyzer/results/profile.h"
#include "common/map.h"

struct path_node {
    uint32_t parent, routine; /* node 0 is outside all regions */
    struct region_profile totals;
};

struct call_paths {
    ARRAY(struct path_node) nodes;
    struct map index;
    uint32_t current;
    size_t beyond; /* regions entered once the tree was full, whose time goes to `current` */
};

/* Takes the steps of one thread after another, each with the time before it and in it. */
void call_paths_add(struct call_paths *paths, const struct step *step, int64_t burst_ns,
                    int64_t step_ns, bool counts);

/* Puts the tree into a buffer and empties it; and adds the tree from a buffer. */
void call_paths_hand_over(struct call_paths *paths, byte_array *buffer);
void call_paths_merge(struct call_paths *paths, const void **at);

/* Fills the profile's regions and paths, and frees the tree. */
void call_paths_finish(struct call_paths *paths, const struct trace *trace,
                       struct profile *profile);

#endif
