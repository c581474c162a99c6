/* Follows a thread into and out of the calls of a device's runtime, which may nest. */
#ifndef SIMULATOR_REPLAY_DEVICE_CALL_WALK_H
#define SIMULATOR_REPLAY_DEVICE_CALL_WALK_H

#include "simulator/replay/burst.h"

/* A call of the runtime, or the delay of a kernel, costs up to this much whatever it does. */
#define MOST_LAUNCH_COST_NS 50000

/* It starts as zeros. All but `depth` describes the outermost call, and is 0 outside one. */
struct device_call_walk {
    uint32_t depth;
    enum device_call call;
    place_id place;
    int64_t enter_ns;
};

static inline void device_call_take(struct device_call_walk *walk, const struct trace *trace,
                                    const struct step *step)
{
    enum device_call call = trace->routines.items[step->routine].device_call;
    if (call && step->kind == STEP_ENTER && walk->depth++ == 0)
        *walk = (struct device_call_walk){1, call, place_of_step(step), step->enter_ns};
    if (call && step->kind == STEP_LEAVE && walk->depth && --walk->depth == 0)
        *walk = (struct device_call_walk){0};
}

static inline bool device_call_may_wait(enum device_call call)
{
    return call == DEVICE_CALL_WAIT || call == DEVICE_CALL_COPY || call == DEVICE_CALL_MEMSET;
}

#endif
