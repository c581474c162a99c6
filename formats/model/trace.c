#include "formats/model/trace.h"

#include "formats/model/totals.h"

#include <time.h>

struct trace *trace_create(struct resources resources)
{
    struct trace *trace = allocate(1, sizeof *trace);
    storage_init(&trace->storage, resources);
    trace->world = NO_ID;
    trace_add_routine(trace, "");
    call_tree_init(&trace->tree);
    names_add(&trace->texts, "");
    return trace;
}

void thread_clear(struct trace *trace, struct thread *thread)
{
    for (size_t i = 0; i < thread->blocks.count; i++)
        store_drop(&trace->storage.store, &thread->blocks.items[i].chunk);
    ARRAY_FREE(&thread->blocks);
    ARRAY_FREE(&thread->off);
    *thread = thread_emptied(thread);
}

void trace_free(struct trace *trace)
{
    if (!trace)
        return;
    store_free(&trace->storage.store);
    for (size_t i = 0; i < trace->threads.count; i++)
        thread_clear(trace, &trace->threads.items[i]);
    devices_clear(trace);
    ARRAY_FREE(&trace->threads);
    ARRAY_FREE(&trace->ranks);
    ARRAY_FREE(&trace->routines);
    names_free(&trace->routine_names);
    call_tree_free(&trace->tree);
    names_free(&trace->counters);
    names_free(&trace->files);
    names_free(&trace->texts);
    names_free(&trace->diagnostics.warnings);
    comms_free(&trace->comms);
    run_totals_free(trace->totals);
    trace_drop_tracks(trace, ~0U);
    ARRAY_FREE(&trace->tracks);
    free(trace);
}

bool trace_add_thread(struct trace *trace, int32_t rank, uint32_t index, struct error *error)
{
    if (!trace_admits_threads(trace, trace->threads.count + 1, error))
        return false;
    ARRAY_PUSH(&trace->threads, thread_emptied(&(struct thread){.rank = rank, .index = index}));
    storage_note_threads(&trace->storage, trace->threads.count);
    return true;
}

bool trace_set_ranks(struct trace *trace, size_t count, struct error *error)
{
    if (count == 0)
        return FAIL(error, "it defines no process");
    if (count > MAX_RANKS)
        return FAIL(error, "it declares %zu ranks, more than the limit of %u", count, MAX_RANKS);
    if (!trace_admits_threads(trace, count, error))
        return false;
    ARRAY_EXTEND(&trace->ranks, count);
    for (size_t rank = 0; rank < count; rank++)
        if (!trace_add_thread(trace, (int32_t)rank, 0, error))
            return false;
    return true;
}

void trace_find_world(struct trace *trace)
{
    int32_t *ranks = allocate(trace->ranks.count, sizeof *ranks);
    for (size_t i = 0; i < trace->ranks.count; i++)
        ranks[i] = (int32_t)i;
    uint32_t group = comms_add_group(&trace->comms, ranks, trace->ranks.count);
    free(ranks);
    for (trace->world = 0; trace->world < trace->comms.count; trace->world++) {
        const struct comm *comm = &trace->comms.items[trace->world];
        if (comm->group == group && comm->second == NO_ID && comm->parent == NO_ID)
            return;
    }
    comms_add(&trace->comms, (struct comm){group, NO_ID, NO_ID});
}

uint32_t trace_add_routine(struct trace *trace, const char *name)
{
    uint32_t id = names_add(&trace->routine_names, name);
    if (id == trace->routines.count)
        ARRAY_PUSH(&trace->routines, routine_classify(name));
    return id;
}

void trace_set_text(struct trace *trace, uint32_t *id, const char *text)
{
    *id = names_add(&trace->texts, text);
}

const char *trace_text(const struct trace *trace, uint32_t id)
{
    return names_text(&trace->texts, id);
}

void trace_measure_span(struct trace *trace)
{
    struct interval span = {INT64_MAX, INT64_MIN};
    FOR_EACH (const struct thread, thread, &trace->threads) {
        if (thread->steps) {
            span.from_ns = MINIMUM(span.from_ns, thread->begin_ns);
            span.to_ns = MAXIMUM(span.to_ns, thread->end_ns);
        }
    }
    trace->span = span.from_ns <= span.to_ns ? span : (struct interval){0, 0};
    trace_span_work(trace);
}

void trace_span_work(struct trace *trace)
{
    FOR_EACH (const struct stored_work, work, &trace->devices.ranks) {
        if (work->count) {
            trace->span.from_ns = MINIMUM(trace->span.from_ns, work->begin_ns);
            trace->span.to_ns = MAXIMUM(trace->span.to_ns, work->end_ns);
        }
    }
}

uint32_t *trace_link_threads(const struct trace *trace)
{
    uint32_t *next = allocate(trace->threads.count, sizeof *next);
    for (size_t i = trace->threads.count; i-- > trace->ranks.count;) {
        next[i] = next[trace->threads.items[i].rank];
        next[trace->threads.items[i].rank] = (uint32_t)i;
    }
    return next;
}

uint64_t trace_steps(const struct trace *trace)
{
    uint64_t steps = 0;
    for (size_t i = 0; i < trace->threads.count; i++)
        steps += trace->threads.items[i].steps;
    return steps;
}

uint64_t trace_samples(const struct trace *trace)
{
    uint64_t samples = 0;
    FOR_EACH (const struct thread, thread, &trace->threads)
        samples += thread->samples;
    return samples;
}

void trace_set_date(struct trace *trace, int64_t wall_ns)
{
    const time_t year_2000 = 946684800, seconds = wall_ns / 1000000000;
    char text[32];
    struct tm date;
    if (seconds >= year_2000 && gmtime_r(&seconds, &date) &&
        strftime(text, sizeof text, "%Y-%m-%d %H:%M UTC", &date))
        trace_set_text(trace, &trace->notes[NOTE_DATE], text);
}

struct track *trace_add_track(struct trace *trace, enum track_kind kind, int32_t rank,
                              const char *name)
{
    ARRAY_PUSH(&trace->tracks,
               (struct track){.kind = kind, .name = names_add(&trace->texts, name), .rank = rank});
    return ARRAY_LAST(&trace->tracks);
}

void trace_drop_tracks(struct trace *trace, unsigned kinds)
{
    size_t kept = 0;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        if (kinds >> trace->tracks.items[i].kind & 1)
            ARRAY_FREE(&trace->tracks.items[i].samples);
        else
            trace->tracks.items[kept++] = trace->tracks.items[i];
    }
    trace->tracks.count = kept;
}
