/* How the threads of each rank spent the focus: the terms of the OpenMP factors, and a line for
 * each parallel region. doc/threads.md defines them. */
#ifndef ANALYZER_METRICS_TEAMS_H
#define ANALYZER_METRICS_TEAMS_H

#include "analyzer/metrics/useful_time.h"

/* Whether the ranks have threads that compute beside the main one, or parallel regions. */
bool teams_exist(const struct trace *trace);

/* Fills a zeroed result. */
bool teams_measure(const struct trace *trace, const struct focus *focus, struct teams *teams,
                   struct error *error);

/* Follows a thread into and out of parallel regions. Gives the place of the outermost, or 0. */
struct region_walk {
    place_id place;
    uint32_t depth;
};

static inline place_id region_walk_take(struct region_walk *walk, const struct trace *trace,
                                        const struct step *step)
{
    bool is_region = trace->routines.items[step->routine].construct == CONSTRUCT_PARALLEL;
    if (is_region && step->kind == STEP_ENTER && walk->depth++ == 0)
        walk->place = place_of_step(step);
    if (is_region && step->kind == STEP_LEAVE && walk->depth && --walk->depth == 0)
        walk->place = 0;
    return walk->place;
}

/* Whether the main thread neither computes nor is in MPI during the step, which the walk has not
 * yet taken. A flush within a parallel region holds up that thread alone, like a wait. */
static inline bool region_walk_idles(const struct region_walk *walk, const struct step *step)
{
    return step->kind == STEP_IDLE || (step->kind == STEP_FLUSH && walk->depth);
}

#endif
