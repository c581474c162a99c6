/* Finds the main loop of a run in the calls of one rank, or else in its kernels. doc/structure.md
 * gives the method. */
#ifndef ANALYZER_WINDOW_ITERATIONS_H
#define ANALYZER_WINDOW_ITERATIONS_H

#include "simulator/replay/burst.h"

struct iterations {
    ARRAY(int64_t) bounds_ns; /* one more than there are iterations; none if there is no period */
    uint64_t marker;          /* the same in runs whose iterations are counted by the same call */
    place_id place;           /* of that call */
    place_id inner_place;     /* if they hold an inner loop: its call, */
    size_t inner_rounds;      /* and how often that is made in all */
    place_id outer_place;     /* a call that recurs after every */
    size_t outer_stride;      /* so many of them, or 0 */
    size_t marker_calls;  /* with an inner loop: more than the iterations if some steps lack it */
    place_id other_place; /* of a long loop before or after them, or 0 */
    /* Without paths: the calls at `place` that follow too little computation to count. */
    size_t unmarked_calls;
    bool may_be_inner; /* the memory was too small to look for a loop around them */
    bool too_many;     /* for the memory, so that none are given */
};

/* `pattern` is that of --iteration-marker, or NULL. */
bool iterations_find(const struct trace *trace, struct interval within, const char *pattern,
                     struct iterations *found, struct error *error);

static inline size_t iterations_count(const struct iterations *iterations)
{
    return iterations->bounds_ns.count ? iterations->bounds_ns.count - 1 : 0;
}

#endif
