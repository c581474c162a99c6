#include "formats/model/trace.h"

#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>

/* The program itself, its libraries and their buffers. */
#define BASE_MEMORY_BYTES (UINT64_C(32) << 20)

/* What a thread costs in the model and in the replay before it has any step. */
#define THREAD_OVERHEAD_BYTES 1024

static size_t free_memory(const struct trace *trace)
{
    return MAXIMUM(trace->storage.resources.memory_bytes, MIN_MEMORY_BYTES) - BASE_MEMORY_BYTES;
}

struct trace *trace_create(struct resources resources)
{
    struct trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return NULL;
    trace->storage.resources = resources;
    trace->world = NO_ID;
    store_init(&trace->storage.store, free_memory(trace) / 2);
    if (trace_add_routine(trace, "") == NO_ID || names_add(&trace->sites, "") == NO_ID ||
        names_add(&trace->texts, "") == NO_ID) {
        trace_free(trace);
        return NULL;
    }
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
    ARRAY_FREE(&trace->threads);
    ARRAY_FREE(&trace->ranks);
    ARRAY_FREE(&trace->routines);
    names_free(&trace->routine_names);
    names_free(&trace->sites);
    names_free(&trace->counters);
    names_free(&trace->texts);
    names_free(&trace->diagnostics.warnings);
    comms_free(&trace->comms);
    trace_drop_tracks(trace, ~0U);
    ARRAY_FREE(&trace->tracks);
    free(trace);
}

bool trace_admits_threads(const struct trace *trace, size_t count, struct error *error)
{
    if (count > MAX_THREADS)
        return FAIL(error, "it has more than the limit of %u threads", MAX_THREADS);
    if (count * THREAD_OVERHEAD_BYTES > trace_memory_share(trace))
        return FAIL(error, "its %zu threads need --memory %zuMiB or more", count,
                    ((8 * count * THREAD_OVERHEAD_BYTES + BASE_MEMORY_BYTES) >> 20) + 1);
    return true;
}

bool trace_add_thread(struct trace *trace, int32_t rank, uint32_t index, struct error *error)
{
    if (!trace_admits_threads(trace, trace->threads.count + 1, error))
        return false;
    if (!ARRAY_PUSH(&trace->threads, (struct thread){.rank = rank, .index = index}))
        return FAIL_MEMORY(error);
    thread_clear(trace, ARRAY_LAST(&trace->threads));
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
    if (!ARRAY_EXTEND(&trace->ranks, count))
        return FAIL_MEMORY(error);
    for (size_t rank = 0; rank < count; rank++)
        if (!trace_add_thread(trace, (int32_t)rank, 0, error))
            return false;
    return true;
}

bool trace_find_world(struct trace *trace, struct error *error)
{
    int32_t *ranks = calloc(trace->ranks.count, sizeof *ranks);
    if (!ranks)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < trace->ranks.count; i++)
        ranks[i] = (int32_t)i;
    uint32_t group = comms_add_group(&trace->comms, ranks, trace->ranks.count);
    free(ranks);
    if (group == NO_ID)
        return FAIL_MEMORY(error);
    for (trace->world = 0; trace->world < trace->comms.count; trace->world++) {
        const struct comm *comm = &trace->comms.items[trace->world];
        if (comm->group == group && comm->second == NO_ID && comm->parent == NO_ID)
            return true;
    }
    return comms_add(&trace->comms, (struct comm){group, NO_ID, NO_ID}) != NO_ID ||
           FAIL_MEMORY(error);
}

uint32_t trace_add_routine(struct trace *trace, const char *name)
{
    if (!ARRAY_RESERVE(&trace->routines, trace->routines.count + 1))
        return NO_ID;
    uint32_t id = names_add(&trace->routine_names, name);
    if (id == trace->routines.count)
        trace->routines.items[trace->routines.count++] = routine_classify(name);
    return id;
}

bool trace_set_text(struct trace *trace, uint32_t *id, const char *text)
{
    uint32_t added = names_add(&trace->texts, text);
    if (added != NO_ID)
        *id = added;
    return added != NO_ID;
}

const char *trace_text(const struct trace *trace, uint32_t id)
{
    return names_text(&trace->texts, id);
}

void trace_warn(struct trace *trace, const char *format, ...)
{
    enum { MAX_WARNINGS = 20 };
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    if (trace->diagnostics.warnings.count < MAX_WARNINGS)
        names_add(&trace->diagnostics.warnings, line.text);
    else if (names_find(&trace->diagnostics.warnings, line.text) == NO_ID)
        names_add(&trace->diagnostics.warnings, "further warnings are not shown");
}

void trace_measure_span(struct trace *trace)
{
    struct interval span = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        if (thread->steps) {
            span.from_ns = MINIMUM(span.from_ns, thread->begin_ns);
            span.to_ns = MAXIMUM(span.to_ns, thread->end_ns);
        }
    }
    trace->span = span.from_ns <= span.to_ns ? span : (struct interval){0, 0};
}

uint64_t trace_steps(const struct trace *trace)
{
    uint64_t steps = 0;
    for (size_t i = 0; i < trace->threads.count; i++)
        steps += trace->threads.items[i].steps;
    return steps;
}

size_t trace_memory_share(const struct trace *trace)
{
    return free_memory(trace) / 8;
}

uint32_t trace_block_steps(const struct trace *trace)
{
    size_t step_bytes = 128 + 8 * trace->counters.count;
    size_t steps = trace_memory_share(trace) / MAXIMUM(trace->threads.count, 1) / step_bytes;
    return (uint32_t)CLAMP(steps, 16, 4096);
}

struct track *trace_add_track(struct trace *trace, enum track_kind kind, int32_t rank,
                              const char *name)
{
    struct track track = {.kind = kind, .rank = rank};
    return trace_set_text(trace, &track.name, name) && ARRAY_PUSH(&trace->tracks, track)
               ? ARRAY_LAST(&trace->tracks)
               : NULL;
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
