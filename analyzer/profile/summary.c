/* Counts what a trace holds. */
#include "analyzer/profile/profile.h"

#include "common/progress.h"
#include "common/quantity.h"
#include "formats/model/cursor.h"
#include "formats/model/site_text.h"
#include "formats/model/totals.h"

#include <math.h>

static bool tally(const struct trace *trace, const struct thread *thread, struct summary *summary,
                  struct error *error)
{
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor)) {
        const struct step *step = &cursor.step;
        summary->regions.items[step->routine].count += step->kind == STEP_ENTER;
        if (step->kind != STEP_CALL)
            continue;
        uint64_t calls = 1;
        for (uint32_t i = 0; i < step->op_count; i++) {
            summary->collectives += step->ops[i].kind == OP_COLLECTIVE;
            calls = step->ops[i].kind == OP_POLLS ? step->ops[i].count : calls;
        }
        summary->calls += calls;
        summary->records++;
        summary->sites.items[trace->tree.sites.items[step->site].frame].count +=
            step->site ? calls : 0;
        summary->mpi_calls.items[step->routine].count += calls;
        summary->mpi_calls.items[step->routine].time_s +=
            seconds_of(step->leave_ns - step->enter_ns);
    }
    return cursor_close(&cursor);
}

static bool count_work(const struct trace *trace, int32_t rank, struct summary *summary,
                       struct error *error)
{
    struct work_cursor cursor = work_cursor_open(trace, rank, error);
    while (work_next_launched(&cursor))
        summary->work[cursor.work.kind]++;
    return work_cursor_close(&cursor);
}

/* A summary has no record of any call, and does not grow. */
static void take_totals(const struct trace *trace, struct summary *summary)
{
    for (size_t i = 0; i < trace->totals->calls.count; i++) {
        const struct call_totals *call = &trace->totals->calls.items[i];
        const struct routine *routine = &trace->routines.items[i];
        uint64_t count = routine->role == ROLE_REGION ? 0 : (uint64_t)fmin(call->count, 1e18);
        summary->mpi_calls.items[i] = (struct use){.count = count, .time_s = call->time_ns / 1e9};
        summary->calls += count;
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        summary->threads += trace->totals->ranks[rank].worker_count;
        summary->samples += trace->totals->ranks[rank].samples;
    }
    summary->collectives = summary->messages = summary->unmatched_messages = NAN;
    summary->growth_bytes_per_rank_s = NAN;
}

static int by_weight(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    if (!a->count != !b->count)
        return COMPARE(b->count, a->count);
    if (a->time_s != b->time_s)
        return COMPARE(b->time_s, a->time_s);
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static void name_sites(const struct trace *trace, struct summary *summary)
{
    for (uint32_t i = 0; i < summary->sites.count; i++) {
        struct site_text frame = frame_text(&trace->tree, summary->sites.items[i].count ? i : 0);
        summary->sites.items[i].name =
            names_text(&summary->texts, names_add(&summary->texts, frame.text));
    }
}

static void keep_used(use_list *uses)
{
    ARRAY_SORT(uses, by_weight);
    while (uses->count && !ARRAY_LAST(uses)->count)
        uses->count--;
}

static void describe_ranks(const struct trace *trace, struct summary *summary)
{
    bool *seen = allocate(trace->texts.count, sizeof *seen);
    double recorded_s = 0, charged_bytes = 0;
    for (size_t i = 0; i < trace->ranks.count; i++) {
        const struct rank *rank = &trace->ranks.items[i];
        const struct thread *thread = &trace->threads.items[i];
        summary->ranks.items[i] = (struct rank_summary){
            trace_text(trace, rank->texts[TEXT_NODE]), trace_text(trace, rank->texts[TEXT_BINDING]),
            trace_text(trace, rank->texts[TEXT_LAST_CALL]),
            seconds_of(rank->facts[FACT_LAST_CALL_NS]), thread->steps > 0};
        summary->nodes += rank->texts[TEXT_NODE] && !seen[rank->texts[TEXT_NODE]];
        seen[rank->texts[TEXT_NODE]] = true;
        /* The growth rate leaves out MPI_Init, which writes no events and is much of a short trial
         * run. */
        int64_t from_ns = MAXIMUM(thread->begin_ns, thread->init_leave_ns);
        recorded_s += seconds_of(thread->end_ns - from_ns);
        for (size_t gap = 0; gap < thread->off.count; gap++)
            recorded_s -= seconds_of(thread->off.items[gap].to_ns - thread->off.items[gap].from_ns);
        charged_bytes += (double)rank->facts[FACT_CHARGED_BYTES];
    }
    summary->growth_bytes_per_rank_s =
        recorded_s > 0 && !trace->unfinished ? summary->size_bytes / recorded_s : NAN;
    summary->max_size_bytes_per_rank_s =
        recorded_s > 0 && charged_bytes > 0 ? charged_bytes / recorded_s : NAN;
    free(seen);
}

bool summary_make(const struct trace *trace, const char *path, struct summary *summary,
                  struct error *error)
{
    bool counted = !(trace->flags & TRACE_UNCOUNTED_MESSAGES);
    *summary =
        (struct summary){.path = path,
                         .format = trace->format,
                         .producer = trace_text(trace, trace->notes[NOTE_PRODUCER]),
                         .command = trace_text(trace, trace->notes[NOTE_COMMAND]),
                         .date = trace_text(trace, trace->notes[NOTE_DATE]),
                         .cpu_name = trace_text(trace, trace->notes[NOTE_CPU_NAME]),
                         .mpi_library = trace_text(trace, trace->notes[NOTE_MPI_LIBRARY]),
                         .duration_s = seconds_of(trace->span.to_ns - trace->span.from_ns),
                         .messages = counted ? (double)trace->messages : NAN,
                         .unmatched_messages = counted ? (double)trace->unmatched_messages : NAN,
                         .size_bytes = (double)trace->size_bytes,
                         .complete = !(trace->flags & TRACE_INCOMPLETE),
                         .threads = trace->threads.count,
                         .samples = (double)trace_samples(trace),
                         .devices = device_count(&trace->devices),
                         .streams = trace->devices.streams.count,
                         .counters = &trace->counters,
                         .warnings = &trace->diagnostics.warnings};
    ARRAY_EXTEND(&summary->ranks, trace->ranks.count);
    ARRAY_EXTEND(&summary->sites, trace->tree.frames.count);
    ARRAY_EXTEND(&summary->mpi_calls, trace->routines.count);
    ARRAY_EXTEND(&summary->regions, trace->routines.count);
    describe_ranks(trace, summary);
    if (trace->totals)
        take_totals(trace, summary);
    progress_stage("counting", trace_steps(trace));
    for (size_t i = 0; i < trace->threads.count; i++)
        if (!tally(trace, &trace->threads.items[i], summary, error))
            return false;
    for (size_t rank = 0; rank < trace->devices.ranks.count; rank++)
        if (!count_work(trace, (int32_t)rank, summary, error))
            return false;
    for (size_t i = 0; i < trace->routines.count; i++)
        summary->mpi_calls.items[i].name = summary->regions.items[i].name =
            names_text(&trace->routine_names, i);
    name_sites(trace, summary);
    keep_used(&summary->mpi_calls);
    keep_used(&summary->regions);
    keep_used(&summary->sites);
    return true;
}

void summary_free(struct summary *summary)
{
    ARRAY_FREE(&summary->ranks);
    ARRAY_FREE(&summary->mpi_calls);
    ARRAY_FREE(&summary->regions);
    ARRAY_FREE(&summary->sites);
    names_free(&summary->texts);
}
