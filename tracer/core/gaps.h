/* Time in which a thread records nothing, by --start, --duration or MPI_Pcontrol.
 *
 * Messages match by their order, so one that is sent before a gap ends and received after would
 * shift all later matches. What happens in a gap is therefore counted, and the counts go with its
 * record. */
#ifndef TRACER_CORE_GAPS_H
#define TRACER_CORE_GAPS_H

#include "tracer/core/thread.h"

/* Counts the ops of the call that just ended, and drops them. */
void gaps_count(struct recording_thread *thread);

#endif
