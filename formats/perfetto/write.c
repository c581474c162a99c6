#include "formats/perfetto/write.h"

#include "common/progress.h"
#include "common/text.h"
#include "common/utf8.h"
#include "formats/model/cursor.h"
#include "formats/model/device_work.h"
#include "formats/model/site_text.h"

#include <inttypes.h>
#include <jansson.h>

/* A trace has too many events to build as one Jansson document. They are printed directly, and
 * Jansson only escapes the names. */
struct writer {
    const struct trace *trace;
    FILE *out;
    struct interval_log *phase_bursts;      /* or NULL */
    char **routines, **functions, **phases; /* their names as JSON strings, by id */
    char **sites;   /* the arguments that describe each, once it has been used */
    uint64_t flows; /* messages and launches written so far */
    size_t tracks;  /* those of the threads, and those that streams have got so far */
};

static char *quote(const char *text)
{
    char *clean = utf8_clean(text);
    json_t *string = allocated(json_string(clean));
    char *quoted = allocated(json_dumps(string, JSON_ENCODE_ANY));
    json_decref(string);
    free(clean);
    return quoted;
}

static char **quote_all(const struct names *names)
{
    char **quoted = allocate(names->count, sizeof *quoted);
    for (size_t i = 0; i < names->count; i++)
        quoted[i] = quote(names_text(names, i));
    return quoted;
}

static const char *site_arguments(const struct writer *writer, uint32_t site)
{
    const struct call_tree *tree = &writer->trace->tree;
    if (!writer->sites[site]) {
        char *path = site_path(tree, site), *quoted_path = quote(path),
             *frame = quote(frame_text(tree, tree->sites.items[site].frame).text);
        writer->sites[site] = text_format("\"site\":%s,\"path\":%s", frame, quoted_path);
        free(path);
        free(quoted_path);
        free(frame);
    }
    return writer->sites[site];
}

static void free_all(char **quoted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(quoted[i]);
    free(quoted);
}

static void put_microseconds(FILE *out, const char *key, int64_t time_ns)
{
    fprintf(out, ",\"%s\":%" PRId64 ".%03d", key, time_ns / 1000, (int)(time_ns % 1000));
}

/* The caller adds further keys and the closing brace. Process and thread ids start at 1, because
 * Perfetto takes 0 for the kernel. */
static void begin_on_track(const struct writer *writer, char phase, int32_t rank, size_t track,
                           int64_t time_ns)
{
    fprintf(writer->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%zu", phase, rank + 1, track + 1);
    put_microseconds(writer->out, "ts", time_ns - writer->trace->span.from_ns);
}

static void begin_event(const struct writer *writer, char phase, size_t thread, int64_t time_ns)
{
    begin_on_track(writer, phase, writer->trace->threads.items[thread].rank, thread, time_ns);
}

static void put_step(const struct writer *writer, size_t thread, const struct step *step)
{
    static const char *const names[STEP_KIND_COUNT] = {[STEP_CALL] = "\"MPI\"",
                                                       [STEP_FLUSH] = "\"recorder flush\"",
                                                       [STEP_OFF] = "\"measurement off\"",
                                                       [STEP_IO] = "\"file I/O\"",
                                                       [STEP_ABSENT] = "\"not created\"",
                                                       [STEP_IDLE] = "\"not computing\""};
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < step->op_count; i++)
        bytes += op_posts(&step->ops[i]) ||
                         step->ops[i].kind == (step->kind == STEP_IO ? OP_FILE : OP_TRANSFER)
                     ? step->ops[i].bytes
                     : 0;
    begin_event(writer, 'X', thread, step->enter_ns);
    put_microseconds(writer->out, "dur", step->leave_ns - step->enter_ns);
    fprintf(writer->out, ",\"cat\":\"%s\",\"name\":%s,\"args\":{\"bytes\":%" PRIu64,
            step->kind == STEP_CALL ? "mpi" : "other",
            step->routine ? writer->routines[step->routine] : names[step->kind], bytes);
    if (step->site)
        fprintf(writer->out, ",%s", site_arguments(writer, step->site));
    fputs("}}", writer->out);
}

/* A sample is an instant on its thread's track, named after its function. */
static void put_samples(const struct writer *writer, size_t thread, const struct cursor *cursor)
{
    const struct call_tree *tree = &writer->trace->tree;
    struct burst_samples samples = cursor_samples(cursor, ALL_TIME);
    FOR_EACH (const struct stack_sample, sample, &samples) {
        begin_event(writer, 'i', thread, sample->time_ns);
        fprintf(writer->out, ",\"s\":\"t\",\"cat\":\"sample\",\"name\":%s,\"args\":{%s}}",
                writer->functions[tree->functions.items[site_function(tree, sample->site)].name],
                site_arguments(writer, sample->site));
    }
}

/* Those that end by that time, from number `*next` on. */
static void put_phase_bursts(const struct writer *writer, size_t thread, size_t *next,
                             int64_t until_ns)
{
    for (const struct logged_interval *burst;
         writer->phase_bursts && (burst = interval_log_at(writer->phase_bursts, thread, *next)) &&
         burst->time.to_ns <= until_ns;
         ++*next) {
        begin_event(writer, 'X', thread, burst->time.from_ns);
        put_microseconds(writer->out, "dur", burst->time.to_ns - burst->time.from_ns);
        fprintf(writer->out, ",\"cat\":\"phase\",\"name\":%s}", writer->phases[burst->value]);
    }
}

static bool put_thread(const struct writer *writer, size_t index, struct error *error)
{
    const struct thread *thread = &writer->trace->threads.items[index];
    int64_t origin_ns = writer->trace->span.from_ns;
    if (thread->index == 0) {
        begin_event(writer, 'M', index, origin_ns);
        fprintf(writer->out, ",\"name\":\"process_name\",\"args\":{\"name\":\"rank %d\"}}",
                thread->rank);
    }
    begin_event(writer, 'M', index, origin_ns);
    fprintf(writer->out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"thread %u\"}}",
            thread->index);
    struct cursor cursor = cursor_open(writer->trace, thread, error);
    for (size_t depth = 0, bursts = 0; !ferror(writer->out) && cursor_next(&cursor);) {
        const struct step *step = &cursor.step;
        put_phase_bursts(writer, index, &bursts, step->enter_ns);
        put_samples(writer, index, &cursor);
        size_t closing = step->kind == STEP_END     ? depth
                         : step->kind == STEP_LEAVE ? MINIMUM(depth, 1)
                                                    : 0;
        for (depth -= closing; closing > 0; closing--) {
            begin_event(writer, 'E', index, step->enter_ns);
            fputc('}', writer->out);
        }
        if (step->kind == STEP_ENTER) {
            depth++;
            begin_event(writer, 'B', index, step->enter_ns);
            fprintf(writer->out, ",\"cat\":\"region\",\"name\":%s}",
                    writer->routines[step->routine]);
        } else if (step->kind != STEP_LEAVE && step->kind != STEP_END) {
            put_step(writer, index, step);
        }
    }
    return cursor_close(&cursor);
}

struct flow_end {
    int32_t rank;
    size_t track;
    int64_t time_ns;
};

/* A flow is Perfetto's arrow. Each end attaches to the slice that covers its time. */
static void put_flow(struct writer *writer, const char *name, const struct flow_end *from,
                     const struct flow_end *to)
{
    writer->flows++;
    begin_on_track(writer, 's', from->rank, from->track, from->time_ns);
    fprintf(writer->out, ",\"cat\":\"%s\",\"name\":\"%s\",\"id\":%" PRIu64 "}", name, name,
            writer->flows);
    begin_on_track(writer, 'f', to->rank, to->track, to->time_ns);
    fprintf(writer->out, ",\"cat\":\"%s\",\"name\":\"%s\",\"bp\":\"e\",\"id\":%" PRIu64 "}", name,
            name, writer->flows);
}

/* Its arrow ends 1 ns early, while the receiving call is still under way. */
static bool put_message(void *context, const struct message *message)
{
    struct writer *writer = context;
    const struct thread *threads = writer->trace->threads.items;
    put_flow(writer, "message",
             &(struct flow_end){threads[message->sender].rank, message->sender, message->send_ns},
             &(struct flow_end){threads[message->receiver].rank, message->receiver,
                                MAXIMUM(message->received_ns - 1, message->send_ns)});
    return true;
}

/* The slices of a track must nest, so a stream whose work overlaps has several tracks. */
struct stream_track {
    size_t id;
    int64_t free_from_ns;
};

typedef ARRAY(struct stream_track) stream_tracks;

static void name_track(const struct writer *writer, const struct device_stream *stream,
                       size_t track, bool is_further)
{
    const struct trace *trace = writer->trace;
    const char *device = trace_text(trace, stream->device_name);
    char *name = text_format("%s%s%s%s", device, *device ? ", " : "",
                             trace_text(trace, stream->name), is_further ? " +" : ""),
         *quoted = quote(name);
    begin_on_track(writer, 'M', stream->rank, track, trace->span.from_ns);
    fprintf(writer->out, ",\"name\":\"thread_name\",\"args\":{\"name\":%s}}", quoted);
    free(name);
    free(quoted);
}

/* The first that is free. Work that finds all busy gets a new one. */
static size_t take_track(struct writer *writer, stream_tracks *tracks,
                         const struct device_work *work)
{
    size_t i = 0;
    while (i < tracks->count && tracks->items[i].free_from_ns > work->time.from_ns)
        i++;
    if (i == tracks->count) {
        name_track(writer, &writer->trace->devices.streams.items[work->stream], writer->tracks,
                   i > 0);
        ARRAY_PUSH(tracks, (struct stream_track){writer->tracks++});
    }
    tracks->items[i].free_from_ns = work->time.to_ns;
    return tracks->items[i].id;
}

/* `host` is the thread that launched it + 1, or 0. */
static void put_work(struct writer *writer, const struct device_work *work, size_t track,
                     size_t host)
{
    static const char *const kinds[WORK_KINDS] = {"kernel", "copy", "memset"};
    int32_t rank = writer->trace->devices.streams.items[work->stream].rank;
    begin_on_track(writer, 'X', rank, track, work->time.from_ns);
    put_microseconds(writer->out, "dur", work->time.to_ns - work->time.from_ns);
    fprintf(writer->out, ",\"cat\":\"%s\",\"name\":%s,\"args\":{\"bytes\":%" PRIu64,
            kinds[work->kind], writer->routines[work->name], work->bytes);
    if (work->site)
        fprintf(writer->out, ",%s", site_arguments(writer, work->site));
    fputs("}}", writer->out);
    /* A flow cannot run backwards, as it would where two clocks disagree. */
    if (!host || work->launch_ns == NO_TIME || work->launch_ns > work->time.from_ns)
        return;
    put_flow(writer, "launch", &(struct flow_end){rank, host - 1, work->launch_ns},
             &(struct flow_end){rank, track, work->time.from_ns});
}

static bool put_streams(struct writer *writer, struct error *error)
{
    const struct trace *trace = writer->trace;
    stream_tracks *tracks = allocate(trace->devices.streams.count, sizeof *tracks);
    struct map hosts = {0};
    for (size_t i = 0; i < trace->threads.count; i++)
        map_put(&hosts, (uint64_t)trace->threads.items[i].rank, trace->threads.items[i].index,
                i + 1);
    bool written = true;
    for (size_t rank = 0; written && rank < trace->devices.ranks.count; rank++) {
        struct work_cursor cursor = work_cursor_open(trace, (int32_t)rank, error);
        const struct device_work *work = &cursor.work;
        while (!ferror(writer->out) && work_next_started(&cursor))
            put_work(writer, work, take_track(writer, &tracks[work->stream], work),
                     map_get(&hosts, rank, work->thread));
        written = work_cursor_close(&cursor);
    }
    for (size_t i = 0; i < trace->devices.streams.count; i++)
        ARRAY_FREE(&tracks[i]);
    free(tracks);
    map_free(&hosts);
    return written;
}

static bool put_all(struct writer *writer, message_lister *list_messages, struct error *error)
{
    const struct trace *trace = writer->trace;
    progress_stage("writing", 2 * trace_steps(trace));
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":"
          "\"process_sort_index\",\"args\":{\"sort_index\":0}}",
          writer->out);
    for (size_t i = 0; i < trace->threads.count; i++)
        if (!put_thread(writer, i, error))
            return false;
    bool listed = put_streams(writer, error) && list_messages(trace, put_message, writer, error);
    fputs("\n]}\n", writer->out);
    return listed;
}

bool perfetto_write(struct trace *trace, const struct derived *derived,
                    const struct staging *staging, const char *name, struct error *error)
{
    struct writer writer = {.trace = trace,
                            .out = staging_open(staging, name, error),
                            .phase_bursts = derived->phase_bursts,
                            .tracks = trace->threads.count};
    if (!writer.out)
        return false;
    writer.routines = quote_all(&trace->routine_names);
    writer.functions = quote_all(&trace->tree.names);
    writer.phases = writer.phase_bursts ? quote_all(derived->phase_names) : NULL;
    writer.sites = allocate(trace->tree.sites.count, sizeof *writer.sites);
    bool written = put_all(&writer, derived->list_messages, error);
    free_all(writer.routines, trace->routine_names.count);
    free_all(writer.functions, trace->tree.names.count);
    free_all(writer.phases, writer.phases ? derived->phase_names->count : 0);
    free_all(writer.sites, trace->tree.sites.count);
    return staging_close(writer.out, name, error) && written &&
           staging_publish(staging, name, error);
}
