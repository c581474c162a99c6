/* Carries the reason why nothing was recorded from a process of the job to `record`, through the
 * output folder. Only the process knows the reason, and only `record` knows in the end that no
 * other process recorded either. */
#ifndef TRACER_SHARED_REASONS_H
#define TRACER_SHARED_REASONS_H

#include "common/error.h"

/* Set by `record`: the folder in which it expects the trace. */
#define EXPECTED_VARIABLE "POPTRACE_EXPECTED"

/* The most certain first. */
enum reason_kind {
    REASON_TOLD,     /* the user has had a warning already */
    REASON_LIKELY,   /* it is the reason, unless another process records */
    REASON_POSSIBLE, /* it may concern only a helper program of the job */
    REASON_NONE,
};

/* Leaves a reason, unless one of its kind is there. It does nothing without `record`, or if the
 * folder has a trace. */
void reason_leave(enum reason_kind kind, const char *text);

/* Leaves the reason that the trace goes to this folder instead of the expected one. */
void reason_leave_other_folder(const char *folder);

/* Gives the most certain reason that was left in the open folder, and removes them all. */
enum reason_kind reason_take(int folder, struct error *text);

#endif
