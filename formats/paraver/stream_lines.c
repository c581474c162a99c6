#include "formats/paraver/stream_lines.h"

#include "formats/paraver/work_record.h"

uint32_t *paraver_host_threads(const struct trace *trace)
{
    uint32_t *threads = allocate(trace->ranks.count, sizeof *threads);
    FOR_EACH (const struct thread, thread, &trace->threads)
        threads[thread->rank] = MAXIMUM(threads[thread->rank], thread->index + 1);
    return threads;
}

struct adding {
    const struct trace *trace;
    const uint32_t *host_threads;
    const struct external_sort *lines;
    int64_t *shown_until_ns; /* for each stream */
    struct error *error;
};

static bool add(const struct adding *adding, struct sort_record line)
{
    struct sort_record *record = external_sort_add(adding->lines, 0, adding->error);
    if (record)
        *record = line;
    return record != NULL;
}

/* A thread of Paraver is in one state at a time, so work is shown from where the work before it on
 * its stream has ended. A launch is a line to the start of a kernel, or to the end of a copy. */
static bool add_shown(const struct adding *adding, const struct device_work *work)
{
    const struct device_stream *stream = &adding->trace->devices.streams.items[work->stream];
    uint32_t threads = adding->host_threads[stream->rank];
    uint64_t place = place_of(stream->rank, threads + stream->index),
             bytes = MINIMUM(work->bytes, (uint64_t)MAX_SPAN_NS);
    int64_t origin_ns = adding->trace->span.from_ns,
            from_ns = MAXIMUM(work->time.from_ns - origin_ns, adding->shown_until_ns[work->stream]),
            to_ns = work->time.to_ns - origin_ns;
    if (from_ns >= to_ns)
        return true;
    adding->shown_until_ns[work->stream] = to_ns;
    uint64_t reached_ns = (uint64_t)(work->kind == WORK_KERNEL ? from_ns : to_ns);
    bool has_line = work->launch_ns >= origin_ns && work->launch_ns <= work->time.from_ns &&
                    work->thread < threads;
    return add(adding, (struct sort_record){from_ns,
                                            LINE_WORK_BEGIN,
                                            SORT_VALUES,
                                            {place, work->kind, work->name,
                                             (uint64_t)(to_ns - from_ns), bytes}}) &&
           add(adding, (struct sort_record){to_ns, LINE_WORK_END, 2, {place, work->kind}}) &&
           (!has_line || add(adding, (struct sort_record){work->launch_ns - origin_ns,
                                                          LINE_MESSAGE,
                                                          SORT_VALUES,
                                                          {place_of(stream->rank, work->thread),
                                                           place, reached_ns, reached_ns, bytes}}));
}

bool stream_lines_add(const struct trace *trace, const uint32_t *host_threads,
                      const struct external_sort *lines, uint8_t *work_names, struct error *error)
{
    struct adding adding = {trace, host_threads, lines,
                            allocate(trace->devices.streams.count, sizeof(int64_t)), error};
    bool added = true;
    for (size_t rank = 0; added && rank < trace->devices.ranks.count; rank++) {
        struct work_cursor cursor = work_cursor_open(trace, (int32_t)rank, error);
        while (added && work_next_started(&cursor)) {
            struct device_work *work = &cursor.work;
            work->time.from_ns = MAXIMUM(work->time.from_ns, trace->span.from_ns);
            work->time.to_ns = MAXIMUM(work->time.to_ns, work->time.from_ns);
            struct sort_record exact = {work->time.from_ns - trace->span.from_ns, LINE_WORK,
                                        SORT_VALUES};
            work_to_values(work, exact.values);
            work_names[work->name] |= (uint8_t)(1U << work->kind);
            added = add(&adding, exact) && add_shown(&adding, work);
        }
        added = work_cursor_close(&cursor) && added;
    }
    free(adding.shown_until_ns);
    return added;
}
