#include "simulator/matching/overflow.h"

#include "common/text.h"
#include "formats/model/walk.h"
#include "simulator/replay/replay.h"

#include <inttypes.h>

#define NO_REPLAY_WARNING "serialization and transfer cannot be computed: "
#define OVERFLOW "matching its messages needs more memory"

/* As release 0.1.0 stored it. */
#define STORED_OVERFLOW "more messages are in flight or unmatched than --memory allows"

enum { SLICES = 1024 };

/* A member of a collective takes as much memory as so many messages. */
enum { COLLECTIVE_WEIGHT = 3 };

/* What bounds the number of operations that a replay holds at once. */
struct in_flight {
    int64_t requests; /* the most that each thread has open at once, summed */
    /* In each slice of the run's time: by how many the completed sends exceed the completed
     * receives, over all calls and over those where they do. */
    int64_t net[SLICES], rise[SLICES];
};

static void *start_counting(const struct trace *trace UNUSED, const void *input UNUSED)
{
    return allocate(1, sizeof(struct in_flight));
}

static bool count_thread(void *state, const struct trace *trace, const struct thread *thread,
                         byte_array *sums UNUSED, struct error *error)
{
    struct in_flight *counts = state;
    double slices_per_ns = SLICES / (double)(trace->span.to_ns - trace->span.from_ns + 1);
    int64_t open = 0, most_open = 0;
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor)) {
        const struct step *step = &cursor.step;
        int64_t net = 0;
        for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
            int weight = op_is_collective(op) ? COLLECTIVE_WEIGHT : 1;
            open += op->request ? weight * (op_posts(op) - op_completes(op)) : 0;
            most_open = MAXIMUM(most_open, open);
            net += op->kind == OP_SEND_DONE || (op->kind == OP_SEND && !op->request);
            net -= op->kind == OP_RECV_DONE || (op->kind == OP_RECV && !op->request);
        }
        double at = slices_per_ns * (double)(step->leave_ns - trace->span.from_ns);
        counts->net[(size_t)CLAMP(at, 0, SLICES - 1)] += net;
        counts->rise[(size_t)CLAMP(at, 0, SLICES - 1)] += MAXIMUM(net, 0);
    }
    counts->requests += most_open;
    return cursor_close(&cursor);
}

static void finish_counting(void *counts, byte_array *sums)
{
    buffer_put(sums, counts, sizeof(struct in_flight));
    free(counts);
}

static void merge_counts(void *result, const struct thread *thread UNUSED, const void *sums)
{
    struct in_flight *all = result;
    const struct in_flight *some = sums;
    all->requests += some->requests;
    for (size_t i = 0; i < SLICES; i++) {
        all->net[i] += some->net[i];
        all->rise[i] += some->rise[i];
    }
}

struct overflow_text overflow_describe(const struct trace *trace)
{
    /* With two lanes, its place in the hash table, and room for the threads to run ahead. */
    enum { OP_BYTES = 160, STEP_MIB = 64 };
    static const struct walk counting = {"counting messages", .start = start_counting,
                                         .visit = count_thread, .merge = merge_counts,
                                         .finish = finish_counting};
    struct in_flight *counts = start_counting(trace, NULL);
    int64_t most = 0;
    /* A block that cannot be read only lowers the estimate. */
    (void)walk_run(trace, &counting, NULL, 0, counts, &(struct error){""});
    for (int64_t i = 0, now = 0; i < SLICES; now += counts->net[i++])
        most = MAXIMUM(most, imaxabs(now) + counts->rise[i]);
    uint64_t bytes = MAXIMUM((uint64_t)(most + counts->requests) * OP_BYTES,
                             2 * (uint64_t)trace_in_flight_budget(trace));
    free(counts);
    struct overflow_text reason;
    TEXT_PRINT(reason.text, OVERFLOW " (use --memory %" PRIu64 "MiB)",
               ((trace_memory_for_in_flight(trace, bytes) >> 20) / STEP_MIB + 1) * STEP_MIB);
    return reason;
}

bool overflow_is_reason(const char *text)
{
    return text_starts(text, OVERFLOW);
}

void overflow_mark(struct trace *trace)
{
    struct overflow_text reason = overflow_describe(trace);
    trace->diagnostics.was_complete = !(trace->flags & TRACE_INCOMPLETE);
    trace->flags |= TRACE_UNCOUNTED_MESSAGES;
    TRACE_DAMAGE(trace, NO_REPLAY_WARNING "%s", reason.text);
    if (!trace->notes[NOTE_NO_REPLAY])
        trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY], reason.text);
}

/* `reason` is how the mark's text begins. */
static void unmark(struct trace *trace, const char *reason, bool complete)
{
    struct names *warnings = &trace->diagnostics.warnings;
    trace->flags &=
        ~(unsigned)(TRACE_MATCHED | TRACE_UNCOUNTED_MESSAGES | (complete ? TRACE_INCOMPLETE : 0));
    if (text_starts(trace_text(trace, trace->notes[NOTE_NO_REPLAY]), reason))
        trace->notes[NOTE_NO_REPLAY] = 0;
    for (size_t i = warnings->count; i-- > 0;) {
        char warning[256];
        TEXT_PRINT(warning, "%s", names_text(warnings, i));
        if (text_starts(warning, NO_REPLAY_WARNING) &&
            text_starts(warning + strlen(NO_REPLAY_WARNING), reason))
            names_remove(warnings, warning);
    }
}

void overflow_forget(struct trace *trace)
{
    if (trace->flags & TRACE_UNCOUNTED_MESSAGES)
        unmark(trace, OVERFLOW, trace->diagnostics.was_complete);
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
    unmark(trace, STORED_OVERFLOW, complete);
}
