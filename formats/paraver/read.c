#include "formats/paraver/read.h"

#include "common/progress.h"
#include "common/quantity.h"
#include "common/text.h"
#include "formats/model/definitions_codec.h"
#include "formats/paraver/pcf_and_row.h"
#include "formats/paraver/timeline.h"
#include "formats/paraver/vocabulary.h"

#include <inttypes.h>
#include <sys/stat.h>

/* The scan collects names in a draft trace, because our own files bring all of theirs. */
struct reading {
    const char *path;
    struct trace *trace;
    struct labels labels;
    struct scan scan;
    struct timeline_source source;
    ARRAY(size_t) lanes;
    uint8_t own_counters[MAX_COUNTERS];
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
    if (!header_parse(line.text, reading->trace, &scan->header, error) ||
        !external_sort_init(&scan->spool, &reading->trace->storage.store, scan->header.lanes,
                            trace_memory_share(reading->trace), error))
        return false;
    while (lines_next(lines, &line)) {
        int64_t last_ns = scan->last_ns;
        if (scan_line(scan, &line, error))
            continue;
        if (!line.unterminated)
            return FAIL_IN(error, "line %" PRIu64 " ('%.40s')", line.number, line.text);
        scan->last_ns = last_ns;
        reading->source.cut = true;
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
    /* A file that is cut at a line end shows only by not reaching the duration that it declares. A
     * filter may have taken the very last records. */
    int64_t slack_ns = scan->edited ? scan->header.duration_ns / 100 : 0;
    reading->source.cut |=
        end == LINES_CUT || scan->reached_ns < scan->header.duration_ns - slack_ns;
    reading->source.end_ns = reading->source.cut
                                 ? MINIMUM(scan->last_ns, scan->header.duration_ns)
                                 : MAXIMUM(scan->header.duration_ns, scan->reached_ns);
    return scanned && end != LINES_FAILED;
}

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
                   "%zu applications call MPI; the figures are those of application %zu", calling,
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
    for (uint32_t rank = 0; rank < application->tasks; rank++) {
        char node[32];
        const char *name = labels_find(&reading->labels, 0, tasks[rank].node);
        TEXT_PRINT(node, "node %u", tasks[rank].node);
        if (tasks[rank].node &&
            !trace_set_text(trace, &trace->ranks.items[rank].texts[TEXT_NODE], name ? name : node))
            return FAIL_MEMORY(error);
        for (uint32_t thread = 1; thread < tasks[rank].threads; thread++)
            if (!trace_add_thread(trace, (int32_t)rank, thread, error))
                return false;
    }
    return true;
}

static bool find_lanes(struct reading *reading, size_t chosen, struct error *error)
{
    const struct paraver_header *header = &reading->scan.header;
    const struct paraver_application *application = &header->applications.items[chosen];
    for (size_t i = 0; i < reading->trace->threads.count; i++) {
        const struct thread *thread = &reading->trace->threads.items[i];
        const struct paraver_task *task =
            (uint32_t)thread->rank < application->tasks
                ? &header->tasks.items[application->first_task + (uint32_t)thread->rank]
                : NULL;
        if (!task || thread->index >= task->threads ||
            (i && task->first_lane + thread->index == *ARRAY_LAST(&reading->lanes)))
            return FAIL(error, "its header and its definitions disagree on the threads");
        if (!ARRAY_PUSH(&reading->lanes, (size_t)task->first_lane + thread->index))
            return FAIL_MEMORY(error);
    }
    reading->source.lanes = reading->lanes.items;
    return true;
}

/* Takes the draft's names, in their order, and the communicators of the chosen application. */
static bool adopt_draft(struct reading *reading, size_t chosen, struct error *error)
{
    struct trace *trace = reading->trace;
    struct scan *scan = &reading->scan;
    bool adopted = trace_find_world(trace, error);
    for (size_t i = 0; adopted && i < scan->trace->routines.count; i++)
        adopted = trace_add_routine(trace, names_text(&scan->trace->routine_names, i)) != NO_ID;
    for (size_t i = 0; adopted && i < scan->trace->sites.count; i++)
        adopted = names_add(&trace->sites, names_text(&scan->trace->sites, i)) != NO_ID;
    for (size_t i = 0; adopted && i < scan->trace->counters.count; i++)
        adopted = names_add(&trace->counters, names_text(&scan->trace->counters, i)) != NO_ID;
    bool *ours = calloc(scan->comms.count + 1, sizeof *ours);
    for (size_t i = 0; ours && i < scan->comm_of_id.capacity; i++)
        ours[scan->comm_of_id.entries[i].value] |= scan->comm_of_id.entries[i].a == chosen;
    for (size_t i = 0; adopted && ours && i < scan->comms.count; i++) {
        struct scanned_comm *comm = &scan->comms.items[i];
        const struct group *group = ours[i + 1] && comm->comm != NO_ID
                                        ? &scan->trace->comms.groups.items[comm->comm]
                                        : NULL;
        uint32_t id = group ? comms_add_group(&trace->comms, group->ranks, group->size) : NO_ID;
        comm->comm =
            id != NO_ID ? comms_add(&trace->comms, (struct comm){id, NO_ID, trace->world}) : NO_ID;
        adopted = !group || comm->comm != NO_ID;
    }
    adopted = adopted && ours;
    free(ours);
    reading->source.first_lane_comm = (uint32_t)trace->comms.count;
    for (uint32_t lane = 0; adopted && lane < scan->most_lanes; lane++)
        adopted = comms_add(&trace->comms, (struct comm){trace->comms.items[trace->world].group,
                                                         NO_ID, trace->world}) != NO_ID;
    trace->flags |= scan->edited ? TRACE_CUT_OUT : 0;
    return adopted || FAIL_MEMORY(error);
}

static bool adopt_own(struct reading *reading, struct error *error)
{
    struct trace *trace = reading->trace;
    const byte_array *bytes = &reading->scan.own_definitions;
    if (!definitions_get(&(struct codec_in){bytes->items, ARRAY_END(bytes), false}, trace, error))
        return false;
    trace->flags &= ~(unsigned)TRACE_MATCHED;
    memset(reading->own_counters, MAX_COUNTERS, sizeof reading->own_counters);
    for (size_t i = 0; i < trace->counters.count; i++) {
        uint64_t scanned = map_get(&reading->scan.meanings, paraver_counter_type(trace, i), 0);
        if (scanned - 1 < MAX_COUNTERS)
            reading->own_counters[scanned - 1] = (uint8_t)i;
    }
    return true;
}

/* In a trace that nobody edited, a rank that starts MPI also ends it. */
static bool lacks_an_end(const struct reading *reading)
{
    const struct trace *trace = reading->trace;
    bool lacks = false;
    for (size_t rank = 0; !reading->scan.edited && !reading->scan.own && rank < trace->ranks.count;
         rank++) {
        const struct thread *thread = &trace->threads.items[rank];
        bool unfinished = thread->init_leave_ns != NO_TIME &&
                          thread->finalize_enter_ns == NO_TIME && !thread->stopped;
        trace->ranks.items[rank].facts[FACT_CUT] |= unfinished;
        lacks |= unfinished;
    }
    return lacks;
}

/* Otherwise a counter that a reading lacks is a zero that Extrae left out. */
static bool counter_sets_take_turns(const struct scan *scan)
{
    return (scan->counter_sets & (scan->counter_sets - 1)) != 0;
}

static void note_changing_counters(const struct reading *reading)
{
    struct trace *trace = reading->trace;
    uint32_t partial = reading->source.counters_read & reading->source.counters_missed;
    char list[512] = "";
    for (size_t i = 0; i < trace->counters.count; i++)
        if (partial >> i & 1)
            text_print(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "",
                       names_text(&trace->counters, i));
    if (partial)
        trace_warn(trace,
                   "the set of counters changes during the run, so some bursts lack these: %s",
                   list);
    trace->flags |= partial & reading->source.needed_counters ? TRACE_SAMPLED_COUNTERS : 0;
}

static bool note_omissions(const struct reading *reading, struct error *error)
{
    static const char reason[] = "the file has sends and receives, but no communication records";
    struct trace *trace = reading->trace;
    const struct scan *scan = &reading->scan;
    if (counter_sets_take_turns(scan))
        note_changing_counters(reading);
    if (scan->loose_collectives)
        trace_warn(trace,
                   "Paraver files do not say whom a non-blocking or neighbourhood collective waits "
                   "for; in %" PRIu64
                   " such call%s, waiting counts as transfer and not as serialization",
                   scan->loose_collectives, plural(scan->loose_collectives));
    if (!scan->calls_messages || scan->messages || trace->ranks.count == 1)
        return true;
    trace_warn(trace, "serialization and transfer cannot be computed: %s", reason);
    return trace_set_text(trace, &trace->notes[NOTE_NO_REPLAY], reason) || FAIL_MEMORY(error);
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
    struct timeline_source *source = &reading->source;
    size_t chosen = choose_application(reading);
    if (!(scan->own
              ? adopt_own(reading, error)
              : define_threads(reading, chosen, error) && adopt_draft(reading, chosen, error)) ||
        !find_lanes(reading, chosen, error))
        return false;
    if (source->cut)
        TRACE_DAMAGE(trace,
                     "%s is cut short: its records end at %s of the %s that it declares (%.0f%%)",
                     source->name, quantity_time(seconds_of(source->end_ns)).text,
                     quantity_time(seconds_of(scan->header.duration_ns)).text,
                     100.0 * (double)source->end_ns / (double)MAXIMUM(scan->header.duration_ns, 1));
    if (scan->damage.text[0])
        TRACE_DAMAGE(trace, "%s: %s", source->name, scan->damage.text);
    if (counter_sets_take_turns(scan))
        source->needed_counters =
            counter_bit(trace, COUNTER_INSTRUCTIONS) | counter_bit(trace, COUNTER_CYCLES);
    source->end_counters = calloc(trace->storage.resources.jobs, sizeof *source->end_counters);
    progress_stage("sorting", scan->records);
    if (!(source->end_counters || FAIL_MEMORY(error)) ||
        !load_threads(trace, trace->storage.resources.jobs,
                      scan->own ? timeline_read_own : timeline_read, source, error))
        return false;
    if (lacks_an_end(reading) && !source->cut)
        TRACE_DAMAGE(trace, "%s ends before every rank has reached MPI_Finalize", source->name);
    trace->span = (struct interval){0, MAXIMUM(source->end_ns, trace->span.to_ns)};
    return note_omissions(reading, error);
}

bool paraver_read(const char *path, struct trace *trace, struct error *error)
{
    struct reading reading = {.path = path, .trace = trace};
    reading.scan =
        (struct scan){.trace = trace_create(trace->storage.resources), .labels = &reading.labels};
    reading.source = (struct timeline_source){
        .scan = &reading.scan, .name = path, .own_counters = reading.own_counters};
    trace->format = "Paraver";
    bool read = (reading.scan.trace || FAIL_MEMORY(error)) &&
                labels_read(&reading.labels, path, error) && scan_file(&reading, error) &&
                build(&reading, error);
    free(reading.source.end_counters);
    ARRAY_FREE(&reading.lanes);
    scan_free(&reading.scan);
    trace_free(reading.scan.trace);
    labels_free(&reading.labels);
    return read;
}
