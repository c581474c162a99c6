#include "simulator/matching/overflow.h"

#include "simulator/replay/replay.h"

#include <string.h>

#define NO_REPLAY_WARNING "serialization and transfer cannot be computed: "

/* As release 0.1.0 stored it. */
#define STORED_OVERFLOW "more messages are in flight or unmatched than --memory allows"

void overflow_mark(struct trace *trace)
{
    trace->diagnostics.was_complete = !(trace->flags & TRACE_INCOMPLETE);
    trace->flags |= TRACE_UNCOUNTED_MESSAGES;
    TRACE_DAMAGE(trace, NO_REPLAY_WARNING REPLAY_OVERFLOW);
    if (!trace->notes[NOTE_NO_REPLAY])
        trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY], REPLAY_OVERFLOW);
}

static void unmark(struct trace *trace, const char *reason, const char *warning, bool complete)
{
    trace->flags &=
        ~(unsigned)(TRACE_MATCHED | TRACE_UNCOUNTED_MESSAGES | (complete ? TRACE_INCOMPLETE : 0));
    if (strcmp(trace_text(trace, trace->notes[NOTE_NO_REPLAY]), reason) == 0)
        trace->notes[NOTE_NO_REPLAY] = 0;
    names_remove(&trace->diagnostics.warnings, warning);
}

void overflow_forget(struct trace *trace)
{
    if (trace->flags & TRACE_UNCOUNTED_MESSAGES)
        unmark(trace, REPLAY_OVERFLOW, NO_REPLAY_WARNING REPLAY_OVERFLOW,
               trace->diagnostics.was_complete);
}

/* A file with the mark is flagged incomplete, and does not say whether it had other damage too. But
 * all damage comes with a warning. These are all the warnings of release 0.1.0 that are not about
 * damage, so a trace that has no others was complete. */
static bool is_no_damage(const char *warning)
{
    static const char *const phrases[] = {
        STORED_OVERFLOW,
        "also holds journals of another run",
        "have no source lines",
        "applications call MPI",
        "the set of counters changes",
        "Paraver files do not say",
        "has sends and receives, but no communication records",
        "clocks disagreed",
        "the working set cannot be measured",
        "communicates with processes outside",
        "--functions lacks names",
        "could not start its thread",
        "region names are recorded",
        "threads of a library call MPI",
        "did notable work unobserved",
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strstr(warning, phrases[i]))
            return true;
    return false;
}

void overflow_heal(struct trace *trace)
{
    if (!(trace->flags & TRACE_UNCOUNTED_MESSAGES))
        return;
    bool complete = true;
    for (size_t i = 0; i < trace->diagnostics.warnings.count; i++)
        complete &= is_no_damage(names_text(&trace->diagnostics.warnings, i));
    unmark(trace, STORED_OVERFLOW, NO_REPLAY_WARNING STORED_OVERFLOW, complete);
}
