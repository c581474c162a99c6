/* Follows a thread into and out of parallel regions. Gives the place of the outermost, or 0. */
#ifndef SIMULATOR_REPLAY_REGION_WALK_H
#define SIMULATOR_REPLAY_REGION_WALK_H

#include "simulator/replay/burst.h"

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
