/* Reads a Paraver trace, gzipped or not, into an empty trace. */
#include "formats/paraver/paraver.h"

#include "common/progress.h"
#include "common/quantity.h"
#include "common/text.h"
#include "formats/model/definitions_codec.h"
#include "formats/paraver/decoder.h"
#include "formats/paraver/pcf_and_row.h"
#include "formats/paraver/stream_lines.h"
#include "formats/paraver/streams.h"
#include "formats/paraver/vocabulary.h"

#include <inttypes.h>
#include <sys/stat.h>

/* The first pass collects names in a draft trace, and leaves `trace` empty: a file that poptrace
 * wrote holds complete definitions, and those can only be decoded into an empty trace. */
struct reading {
    const char *path;
    struct trace *trace;
    struct labels labels;
    struct scan scan;
    struct decoder_input input;
    ARRAY(size_t) streams;
    uint8_t stored_counters[MAX_COUNTERS];
};

static bool scan_lines(struct reading *reading, struct lines *lines, struct error *error)
{
    struct scan *scan = &reading->scan;
    struct line line;
    bool found = false;
    while (!found && lines_next(lines, &line) && line.text[0] == '#')
        found = text_starts(line.text, PARAVER_MAGIC);
    if (!found)
        return FAIL(error, "it has no Paraver header");
    if (!header_parse(line.text, reading->trace, &scan->header, error))
        return false;
    external_sort_init(&scan->sorted, &reading->trace->storage.store, scan->header.streams,
                       trace_memory_share(reading->trace));
    scan->marks = allocate(scan->header.streams, sizeof *scan->marks);
    while (lines_next(lines, &line)) {
        int64_t last_ns = scan->last_ns;
        if (scan_line(scan, &line, error))
            continue;
        if (!line.unterminated)
            return FAIL_IN(error, "line %" PRIu64 " ('%.40s')", line.number, line.text);
        scan->last_ns = last_ns;
        reading->input.truncated = true;
    }
    return true;
}

static bool scan_file(struct reading *reading, struct error *error)
{
    struct trace *trace = reading->trace;
    struct stat status;
    trace->size_bytes = stat(reading->path, &status) == 0 ? (uint64_t)status.st_size : 0;
    progress_stage("reading", trace->size_bytes);
    struct lines *lines =
        lines_open(reading->path, MINIMUM(trace_memory_share(trace), MAX_LINE_BYTES),
                   trace->storage.resources.jobs > 1, error);
    if (!lines)
        return false;
    bool scanned = scan_lines(reading, lines, error);
    enum lines_end end = lines_close(lines, error);
    const struct scan *scan = &reading->scan;
    /* A file that is truncated at the end of a line looks whole, except that its records stop short
     * of the duration in its header. Allow 1% if a filter may have removed the last ones. */
    int64_t slack_ns = scan->edited ? scan->header.duration_ns / 100 : 0;
    reading->input.truncated |=
        end == LINES_TRUNCATED || scan->reached_ns < scan->header.duration_ns - slack_ns;
    reading->input.end_ns = reading->input.truncated
                                ? MINIMUM(scan->last_ns, scan->header.duration_ns)
                                : MAXIMUM(scan->header.duration_ns, scan->reached_ns);
    return scanned && end != LINES_FAILED;
}

/* A file can hold several applications, and only one is read: the first that calls MPI. */
static size_t choose_application(const struct reading *reading)
{
    const struct paraver_header *header = &reading->scan.header;
    size_t chosen = 0, calling = 0;
    for (size_t i = header->applications.count; i-- > 0;) {
        chosen = header->applications.items[i].calls_mpi ? i : chosen;
        calling += header->applications.items[i].calls_mpi;
    }
    if (calling > 1)
        trace_warn(reading->trace,
                   "%zu applications call MPI; the metrics are those of application %zu", calling,
                   chosen + 1);
    return chosen;
}

static bool define_threads(struct reading *reading, size_t chosen, struct error *error)
{
    struct trace *trace = reading->trace;
    const struct paraver_application *application =
        &reading->scan.header.applications.items[chosen];
    const struct paraver_task *tasks = &reading->scan.header.tasks.items[application->first_task];
    if (!trace_set_ranks(trace, application->tasks, error))
        return false;
    for (uint32_t rank = 0; rank < application->tasks; rank++)
        ARRAY_PUSH(&reading->streams, tasks[rank].first_stream);
    for (uint32_t rank = 0; rank < application->tasks; rank++) {
        char node[32];
        const char *name = labels_find(&reading->labels, 0, tasks[rank].node);
        TEXT_PRINT(node, "node %u", tasks[rank].node);
        if (tasks[rank].node)
            trace_set_text(trace, &trace->ranks.items[rank].texts[TEXT_NODE], name ? name : node);
        streams_define(trace, &reading->scan, (int32_t)rank, &tasks[rank]);
        for (uint32_t thread = 1; thread < tasks[rank].threads; thread++) {
            size_t stream = (size_t)tasks[rank].first_stream + thread;
            uint32_t number = reading->scan.marks[stream].host_thread;
            if (!number)
                continue;
            if (!trace_add_thread(trace, (int32_t)rank, number - 1, error))
                return false;
            ARRAY_PUSH(&reading->streams, stream);
        }
    }
    return true;
}

/* For the threads of stored definitions. The streams of devices come after them in their tasks. */
static bool find_streams(struct reading *reading, size_t chosen, struct error *error)
{
    const struct paraver_header *header = &reading->scan.header;
    const struct paraver_application *application = &header->applications.items[chosen];
    for (size_t i = 0; i < reading->trace->threads.count; i++) {
        const struct thread *thread = &reading->trace->threads.items[i];
        const struct paraver_task *task =
            (uint32_t)thread->rank < application->tasks
                ? &header->tasks.items[application->first_task + (uint32_t)thread->rank]
                : NULL;
        if (!task ||
            (uint64_t)thread->index + paraver_streams_of(reading->trace, (size_t)thread->rank) >=
                task->threads ||
            (i && task->first_stream + thread->index == *ARRAY_LAST(&reading->streams)))
            return FAIL(error, "its header and its definitions disagree on the threads");
        ARRAY_PUSH(&reading->streams, (size_t)task->first_stream + thread->index);
    }
    return true;
}

/* Copies the draft's names in order, so that their ids stay the same. Then adds the communicators
 * of the chosen application, and the virtual ones. */
static void adopt_draft(struct reading *reading, size_t chosen)
{
    struct trace *trace = reading->trace;
    struct scan *scan = &reading->scan;
    trace_find_world(trace);
    for (size_t i = 0; i < scan->trace->routines.count; i++)
        trace_add_routine(trace, names_text(&scan->trace->routine_names, i));
    struct call_tree empty = trace->tree;
    trace->tree = scan->trace->tree;
    scan->trace->tree = empty;
    for (size_t i = 0; i < scan->trace->counters.count; i++)
        names_add(&trace->counters, names_text(&scan->trace->counters, i));
    for (size_t i = 0; i < scan->trace->files.count; i++)
        names_add(&trace->files, names_text(&scan->trace->files, i));
    bool *is_chosen = allocate(scan->comms.count + 1, sizeof *is_chosen);
    for (size_t i = 0; i < scan->comm_of_id.capacity; i++)
        is_chosen[scan->comm_of_id.entries[i].value] |= scan->comm_of_id.entries[i].a == chosen;
    for (size_t i = 0; i < scan->comms.count; i++) {
        struct scanned_comm *comm = &scan->comms.items[i];
        if (is_chosen[i + 1] && comm->is_self)
            comm->comm = comms_add(&trace->comms, (struct comm){NO_ID, NO_ID, NO_ID});
        if (!is_chosen[i + 1] || comm->group == NO_ID)
            continue;
        const struct group *group = &scan->trace->comms.groups.items[comm->group];
        uint32_t id = comms_add_group(&trace->comms, group->ranks, group->size);
        comm->comm = comms_add(&trace->comms, (struct comm){id, NO_ID, trace->world});
    }
    free(is_chosen);
    reading->input.first_virtual_comm = (uint32_t)trace->comms.count;
    for (uint32_t i = 0; i < scan->virtual_comms; i++)
        comms_add(&trace->comms,
                  (struct comm){trace->comms.items[trace->world].group, NO_ID, trace->world});
    trace->flags |= scan->edited ? TRACE_CUT_OUT : 0;
    trace_set_text(trace, &trace->notes[NOTE_DATE], scan->header.date);
}

static bool adopt_stored_definitions(struct reading *reading, struct error *error)
{
    struct trace *trace = reading->trace;
    const byte_array *bytes = &reading->scan.stored_definitions;
    if (!definitions_get(&(struct codec_in){bytes->items, ARRAY_END(bytes), false}, trace, error))
        return false;
    trace->flags &= ~(unsigned)TRACE_MATCHED;
    memset(reading->stored_counters, MAX_COUNTERS, sizeof reading->stored_counters);
    for (size_t i = 0; i < trace->counters.count; i++) {
        uint64_t scanned = map_get(&reading->scan.event_ids, paraver_counter_type(trace, i), 0);
        if (scanned - 1 < MAX_COUNTERS)
            reading->stored_counters[scanned - 1] = (uint8_t)i;
    }
    return true;
}

/* Marks the ranks that called MPI_Init and never MPI_Finalize, and tells if there are any. That is
 * a sign of damage only in a file that is as Extrae wrote it. */
static bool mark_unfinished_ranks(const struct reading *reading)
{
    const struct trace *trace = reading->trace;
    bool lacks = false;
    for (size_t rank = 0;
         !reading->scan.edited && !reading->scan.uses_extensions && rank < trace->ranks.count;
         rank++) {
        const struct thread *thread = &trace->threads.items[rank];
        bool unfinished = thread->init_leave_ns != NO_TIME &&
                          thread->finalize_enter_ns == NO_TIME && !thread->stopped;
        trace->ranks.items[rank].facts[FACT_CUT] |= unfinished;
        lacks |= unfinished;
    }
    return lacks;
}

/* Whether Extrae switched between sets of counters. If it did, a counter that is missing from a
 * burst was not measured. If not, it was zero, which Extrae does not write. */
static bool counter_sets_take_turns(const struct scan *scan)
{
    return (scan->counter_sets & (scan->counter_sets - 1)) != 0;
}

static void note_changing_counters(const struct reading *reading)
{
    struct trace *trace = reading->trace;
    uint32_t partial = reading->input.counters_read & reading->input.counters_missed;
    char list[512] = "";
    for (size_t i = 0; i < trace->counters.count; i++)
        if (partial >> i & 1)
            text_print(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "",
                       names_text(&trace->counters, i));
    if (partial)
        trace_warn(trace,
                   "the set of counters changes during the run, so some bursts lack these: %s",
                   list);
    trace->flags |= partial & reading->input.needed_counters ? TRACE_SAMPLED_COUNTERS : 0;
}

static void note_burst_mode(const struct reading *reading)
{
    struct trace *trace = reading->trace;
    trace->flags |= TRACE_SAMPLED_COUNTERS;
    trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY],
                   "Extrae recorded it in burst mode, which keeps no calls or messages");
    if (!reading->scan.has_mpi_times)
        TRACE_DAMAGE(trace,
                     "it was recorded in burst mode without MPI statistics, or its .pcf file "
                     "is missing, so short bursts count as time in MPI");
}

static void note_omissions(const struct reading *reading)
{
    static const char reason[] = "the file has sends and receives, but no communication records";
    struct trace *trace = reading->trace;
    const struct scan *scan = &reading->scan;
    if (counter_sets_take_turns(scan))
        note_changing_counters(reading);
    if (scan->unmatched_collectives)
        trace_warn(trace,
                   "Paraver files do not say whom a non-blocking or neighbourhood collective waits "
                   "for; in %" PRIu64
                   " such call%s, waiting counts as transfer and not as serialization",
                   scan->unmatched_collectives, plural(scan->unmatched_collectives));
    if (scan->has_burst_mode)
        note_burst_mode(reading);
    if (scan->has_burst_mode || !scan->calls_messages || scan->messages || trace->ranks.count == 1)
        return;
    trace_warn(trace, "serialization and transfer cannot be computed: %s", reason);
    trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY], reason);
}

static uint32_t counter_bit(const struct trace *trace, const char *name)
{
    uint32_t counter = names_find(&trace->counters, name);
    return counter < MAX_COUNTERS ? 1U << counter : 0;
}

static bool build(struct reading *reading, struct error *error)
{
    struct trace *trace = reading->trace;
    const struct scan *scan = &reading->scan;
    struct decoder_input *input = &reading->input;
    size_t chosen = choose_application(reading);
    if (!(scan->uses_extensions
              ? adopt_stored_definitions(reading, error) && find_streams(reading, chosen, error)
              : define_threads(reading, chosen, error)))
        return false;
    input->streams = reading->streams.items;
    if (!scan->uses_extensions)
        adopt_draft(reading, chosen);
    if (input->truncated)
        TRACE_DAMAGE(trace,
                     "%s is cut short: its records end at %s of the %s that it declares (%.0f%%)",
                     input->name, quantity_time(seconds_of(input->end_ns)).text,
                     quantity_time(seconds_of(scan->header.duration_ns)).text,
                     100.0 * (double)input->end_ns / (double)MAXIMUM(scan->header.duration_ns, 1));
    if (scan->damage.text[0])
        TRACE_DAMAGE(trace, "%s: %s", input->name, scan->damage.text);
    if (counter_sets_take_turns(scan))
        input->needed_counters =
            counter_bit(trace, COUNTER_INSTRUCTIONS) | counter_bit(trace, COUNTER_CYCLES);
    input->end_counters = allocate(trace->storage.resources.jobs, sizeof *input->end_counters);
    progress_stage("sorting", scan->records);
    if (!load_threads(trace, trace->storage.resources.jobs,
                      scan->uses_extensions ? paraver_decode_extensions : paraver_decode, input,
                      error) ||
        !streams_decode(
            trace, input,
            &scan->header.tasks.items[scan->header.applications.items[chosen].first_task], error))
        return false;
    if (mark_unfinished_ranks(reading) && !input->truncated)
        TRACE_DAMAGE(trace, "%s ends before every rank has reached MPI_Finalize", input->name);
    trace->span = (struct interval){0, MAXIMUM(input->end_ns, trace->span.to_ns)};
    note_omissions(reading);
    return true;
}

bool paraver_read(const char *path, struct trace *trace, struct error *error)
{
    struct reading reading = {.path = path, .trace = trace};
    reading.scan =
        (struct scan){.trace = trace_create(trace->storage.resources), .labels = &reading.labels};
    reading.input = (struct decoder_input){
        .scan = &reading.scan, .name = path, .stored_counters = reading.stored_counters};
    bool read = labels_read(&reading.labels, path, error) && scan_file(&reading, error) &&
                build(&reading, error);
    free(reading.input.end_counters);
    ARRAY_FREE(&reading.streams);
    scan_free(&reading.scan);
    trace_free(reading.scan.trace);
    map_free(&reading.labels.index);
    names_free(&reading.labels.texts);
    return read;
}
