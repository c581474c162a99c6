#include "formats/perfetto/write.h"

#include "common/progress.h"
#include "common/utf8.h"
#include "formats/model/cursor.h"

#include <inttypes.h>
#include <jansson.h>

/* The events are too many to build as one document, so only their strings go through Jansson. */
struct viewer {
    const struct trace *trace;
    FILE *out;
    ARRAY(char *) routines, sites;
    uint64_t flows;
};

static char *quote(const char *text)
{
    char *clean = utf8_clean(text);
    json_t *string = clean ? json_string(clean) : NULL;
    char *quoted = string ? json_dumps(string, JSON_ENCODE_ANY) : NULL;
    json_decref(string);
    free(clean);
    return quoted;
}

static void put_microseconds(FILE *out, const char *key, int64_t time_ns)
{
    fprintf(out, ",\"%s\":%" PRId64 ".%03d", key, time_ns / 1000, (int)(time_ns % 1000));
}

/* Leaves the object open. Ids start at 1, as Perfetto keeps 0 for the kernel. */
static void begin_event(const struct viewer *viewer, char phase, size_t thread, int64_t time_ns)
{
    fprintf(viewer->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%zu", phase,
            viewer->trace->threads.items[thread].rank + 1, thread + 1);
    put_microseconds(viewer->out, "ts", time_ns - viewer->trace->span.from_ns);
}

static void put_step(const struct viewer *viewer, size_t thread, const struct step *step)
{
    static const char *const names[STEP_KIND_COUNT] = {[STEP_CALL] = "\"MPI\"",
                                                       [STEP_FLUSH] = "\"recorder flush\"",
                                                       [STEP_OFF] = "\"measurement off\"",
                                                       [STEP_IO] = "\"file I/O\"",
                                                       [STEP_ABSENT] = "\"not created\"",
                                                       [STEP_IDLE] = "\"not computing\""};
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < step->op_count; i++)
        bytes +=
            op_posts(&step->ops[i]) || step->ops[i].kind == OP_TRANSFER ? step->ops[i].bytes : 0;
    begin_event(viewer, 'X', thread, step->enter_ns);
    put_microseconds(viewer->out, "dur", step->leave_ns - step->enter_ns);
    fprintf(viewer->out, ",\"cat\":\"%s\",\"name\":%s,\"args\":{\"bytes\":%" PRIu64,
            step->kind == STEP_CALL ? "mpi" : "other",
            step->routine ? viewer->routines.items[step->routine] : names[step->kind], bytes);
    if (step->site)
        fprintf(viewer->out, ",\"site\":%s", viewer->sites.items[step->site]);
    fputs("}}", viewer->out);
}

static bool put_thread(const struct viewer *viewer, size_t index, struct error *error)
{
    const struct thread *thread = &viewer->trace->threads.items[index];
    int64_t origin_ns = viewer->trace->span.from_ns;
    if (thread->index == 0) {
        begin_event(viewer, 'M', index, origin_ns);
        fprintf(viewer->out, ",\"name\":\"process_name\",\"args\":{\"name\":\"rank %d\"}}",
                thread->rank);
    }
    begin_event(viewer, 'M', index, origin_ns);
    fprintf(viewer->out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"thread %u\"}}",
            thread->index);
    struct cursor cursor;
    cursor_open(&cursor, viewer->trace, thread, error);
    for (size_t depth = 0; !ferror(viewer->out) && cursor_next(&cursor);) {
        const struct step *step = &cursor.step;
        size_t closing = step->kind == STEP_END     ? depth
                         : step->kind == STEP_LEAVE ? MINIMUM(depth, 1)
                                                    : 0;
        for (depth -= closing; closing > 0; closing--) {
            begin_event(viewer, 'E', index, step->enter_ns);
            fputc('}', viewer->out);
        }
        if (step->kind == STEP_ENTER) {
            depth++;
            begin_event(viewer, 'B', index, step->enter_ns);
            fprintf(viewer->out, ",\"cat\":\"region\",\"name\":%s}",
                    viewer->routines.items[step->routine]);
        } else if (step->kind != STEP_LEAVE && step->kind != STEP_END) {
            put_step(viewer, index, step);
        }
    }
    return cursor_close(&cursor);
}

/* A flow binds to the slice around its time, so it must end before that slice does. */
static bool put_message(void *context, const struct message *message)
{
    struct viewer *viewer = context;
    viewer->flows++;
    begin_event(viewer, 's', message->sender, message->send_ns);
    fprintf(viewer->out, ",\"cat\":\"message\",\"name\":\"message\",\"id\":%" PRIu64 "}",
            viewer->flows);
    begin_event(viewer, 'f', message->receiver,
                MAXIMUM(message->received_ns - 1, message->send_ns));
    fprintf(viewer->out,
            ",\"cat\":\"message\",\"name\":\"message\",\"bp\":\"e\",\"id\":%" PRIu64 "}",
            viewer->flows);
    return true;
}

static bool put_all(struct viewer *viewer, message_lister *list_messages, struct error *error)
{
    const struct trace *trace = viewer->trace;
    if (!ARRAY_EXTEND(&viewer->routines, trace->routines.count) ||
        !ARRAY_EXTEND(&viewer->sites, trace->sites.count))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < trace->routines.count; i++)
        if (!(viewer->routines.items[i] = quote(names_text(&trace->routine_names, i))))
            return FAIL_MEMORY(error);
    for (size_t i = 0; i < trace->sites.count; i++)
        if (!(viewer->sites.items[i] = quote(names_text(&trace->sites, i))))
            return FAIL_MEMORY(error);
    progress_stage("writing", 2 * trace_steps(trace));
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":"
          "\"process_sort_index\",\"args\":{\"sort_index\":0}}",
          viewer->out);
    for (size_t i = 0; i < trace->threads.count; i++)
        if (!put_thread(viewer, i, error))
            return false;
    bool listed = list_messages(trace, put_message, viewer, error);
    fputs("\n]}\n", viewer->out);
    return listed;
}

bool perfetto_write(const struct trace *trace, message_lister *list_messages,
                    const struct staging *staging, const char *name, struct error *error)
{
    struct viewer viewer = {.trace = trace, .out = staging_open(staging, name, error)};
    if (!viewer.out)
        return false;
    bool written = put_all(&viewer, list_messages, error);
    for (size_t i = 0; i < viewer.routines.count; i++)
        free(viewer.routines.items[i]);
    for (size_t i = 0; i < viewer.sites.count; i++)
        free(viewer.sites.items[i]);
    ARRAY_FREE(&viewer.routines);
    ARRAY_FREE(&viewer.sites);
    return staging_close(viewer.out, name, error) && written &&
           staging_publish(staging, name, error);
}
