/* Follows a thread through the regions that the user named or instrumented. In a trace without
 * samples, the innermost one says which function a burst runs in. */
#ifndef ANALYZER_PHASES_OPEN_REGIONS_H
#define ANALYZER_PHASES_OPEN_REGIONS_H

#include "formats/model/trace.h"

/* Call it for every step, after its burst. `open` has the routines, the innermost last. */
static inline void open_regions_take(id_array *open, const struct trace *trace,
                                     const struct step *step)
{
    if (step->kind != STEP_ENTER && step->kind != STEP_LEAVE)
        return;
    const struct routine *routine = &trace->routines.items[step->routine];
    if (routine->construct || routine->is_anonymous)
        return;
    if (step->kind == STEP_ENTER)
        ARRAY_PUSH(open, step->routine);
    else
        open->count -= open->count > 0;
}

#endif
