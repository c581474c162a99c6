/* The warnings about a trace. They are collected while it is read and matched, are stored with it,
 * and are printed by the command. */
#ifndef FORMATS_MODEL_DIAGNOSTICS_H
#define FORMATS_MODEL_DIAGNOSTICS_H

#include "common/error.h"
#include "common/names.h"

struct diagnostics {
    struct names warnings;
    bool was_complete; /* lets simulator/matching/overflow.c take back its TRACE_DAMAGE */
};

struct trace;

/* Adds a warning, unless the trace has the same text already. */
void trace_warn(struct trace *trace, const char *format, ...) PRINTF_LIKE(2, 3);

/* A warning that data is missing or wrong. It also marks the trace as incomplete. */
#define TRACE_DAMAGE(trace, ...)                                                                   \
    ((trace)->flags |= TRACE_INCOMPLETE, trace_warn(trace, __VA_ARGS__))

#endif
