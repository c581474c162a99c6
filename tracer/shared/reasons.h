/* Only a process of the job can know some of the reasons why nothing was recorded, and only
 * `record` knows in the end that nothing was. So the process leaves its reason in the output
 * folder. */
#ifndef TRACER_SHARED_REASONS_H
#define TRACER_SHARED_REASONS_H

#include "common/error.h"

/* Set by `record`: the folder in which it expects the trace. */
#define EXPECTED_VARIABLE "POPTRACE_EXPECTED"

/* The best first. */
enum cause_kind {
    CAUSE_TOLD,     /* the user has had a warning already */
    CAUSE_LIKELY,   /* it is the reason, unless another process records */
    CAUSE_POSSIBLE, /* it may be that of a helper program */
    CAUSE_NONE,
};

/* The first of each kind is kept. It does nothing without `record`, or if the folder has a trace.
 */
void cause_leave(enum cause_kind kind, const char *text);

/* That the trace goes to this folder, which matters only if the expected one stays empty. */
void cause_leave_other_folder(const char *folder);

/* Gives the best one that was left in the open folder, and removes them all. */
enum cause_kind cause_take(int folder, struct error *text);

#endif
