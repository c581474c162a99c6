/* listing TRACE: prints what a reader has made of a trace's devices and regions, with tabs between
 * the fields. Times are nanoseconds from the beginning of the trace. */
#include "formats/model/cursor.h"
#include "formats/model/device_work.h"
#include "formats/open.h"

#include <inttypes.h>
#include <stdio.h>

static void list_streams(const struct trace *trace)
{
    FOR_EACH (const struct device_stream, stream, &trace->devices.streams)
        printf("stream\t%d\t%s\t%s\t%s\t%s\n", stream->rank, trace_text(trace, stream->name),
               trace_text(trace, stream->device_name), trace_text(trace, stream->model),
               trace_text(trace, stream->address));
}

static bool list_work(const struct trace *trace, int32_t rank, struct error *error)
{
    static const char *const kinds[WORK_KINDS] = {"kernel", "copy", "memset"};
    int64_t origin_ns = trace->span.from_ns;
    struct work_cursor cursor = work_cursor_open(trace, rank, error);
    for (const struct device_work *work = &cursor.work; work_next_started(&cursor);)
        printf("work\t%d\t%u\t%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%u\t%" PRIu64 "\t%u\n",
               rank, trace->devices.streams.items[work->stream].index, kinds[work->kind],
               names_text(&trace->routine_names, work->name), work->time.from_ns - origin_ns,
               work->time.to_ns - origin_ns,
               work->launch_ns == NO_TIME ? -1 : work->launch_ns - origin_ns, work->thread,
               work->bytes, work->site);
    return work_cursor_close(&cursor);
}

static bool list_regions(const struct trace *trace, const struct thread *thread,
                         struct error *error)
{
    struct cursor cursor = cursor_open(trace, thread, error);
    for (const struct step *step = &cursor.step; cursor_next(&cursor);)
        if (step->kind == STEP_ENTER || step->kind == STEP_LEAVE)
            printf("%s\t%d\t%u\t%s\t%" PRId64 "\n", step->kind == STEP_ENTER ? "enter" : "leave",
                   thread->rank, thread->index, names_text(&trace->routine_names, step->routine),
                   step->enter_ns - trace->span.from_ns);
    return cursor_close(&cursor);
}

int main(int count, char **words)
{
    struct error error = {"name one trace"};
    struct trace *trace =
        count == 2 ? trace_open(words[1], (struct resources){1, MIN_MEMORY_BYTES}, &error) : NULL;
    bool listed = trace != NULL;
    if (listed)
        list_streams(trace);
    for (size_t rank = 0; listed && rank < trace->ranks.count; rank++)
        listed = list_work(trace, (int32_t)rank, &error);
    for (size_t i = 0; listed && i < trace->threads.count; i++)
        listed = list_regions(trace, &trace->threads.items[i], &error);
    if (!listed)
        fprintf(stderr, "%s\n", error.text);
    trace_free(trace);
    return !listed;
}
