#include "formats/paraver/scan.h"

#include "common/text.h"
#include "formats/model/definitions_codec.h"
#include "formats/paraver/device_events.h"
#include "formats/paraver/event_ids.h"
#include "formats/paraver/vocabulary.h"

#include <inttypes.h>
#include <string.h>

#define MALFORMED(error) FAIL(error, "not a Paraver record")

/* The thread that a line is about, which the file gives as CPU:APPLICATION:TASK:THREAD. */
struct subject {
    uint32_t application, task, thread; /* each counts within the one before */
    size_t stream;                      /* SIZE_MAX if the header declares no such thread */
};

static inline bool take_field(const char **at, uint64_t *number)
{
    return take_char(at, ':') && take_number(at, number);
}

static inline bool take_subject(struct scan *scan, const char **at, struct subject *subject,
                                uint64_t line)
{
    uint64_t cpu, application, task, thread;
    if (!take_field(at, &cpu) || !take_field(at, &application) || !take_field(at, &task) ||
        !take_field(at, &thread))
        return false;
    *subject = (struct subject){(uint32_t)application - 1, (uint32_t)task - 1, (uint32_t)thread - 1,
                                SIZE_MAX};
    const struct paraver_header *header = &scan->header;
    if (application - 1 < header->applications.count &&
        task - 1 < header->applications.items[application - 1].tasks) {
        const struct paraver_task *declared =
            &header->tasks.items[header->applications.items[application - 1].first_task + task - 1];
        subject->stream =
            thread - 1 < declared->threads ? declared->first_stream + thread - 1 : SIZE_MAX;
    }
    if (subject->stream == SIZE_MAX && !scan->damage.text[0])
        error_set(&scan->damage,
                  "line %" PRIu64 " names thread %" PRIu64 ".%" PRIu64 ".%" PRIu64
                  ", which the header does not declare; such records are left out",
                  line, application, task, thread);
    return true;
}

static inline bool take_time(const struct scan *scan, const char **at, int64_t *time_ns)
{
    uint64_t time;
    if (!take_field(at, &time) || time > (uint64_t)MAX_SPAN_NS ||
        (scan->header.unit_ns > 1 && time > (uint64_t)(MAX_SPAN_NS / scan->header.unit_ns)))
        return false;
    *time_ns = (int64_t)time * scan->header.unit_ns;
    return true;
}

static inline struct sort_record *add(struct scan *scan, size_t stream, int64_t time_ns,
                                      uint32_t kind, uint32_t count, struct error *error)
{
    struct sort_record *record = external_sort_add(&scan->sorted, stream, error);
    if (record) {
        record->time_ns = time_ns;
        record->kind = kind;
        record->count = count;
        scan->records++;
    }
    return record;
}

static inline bool add_values(struct scan *scan, size_t stream, int64_t time_ns, uint32_t kind,
                              const uint64_t *values, uint32_t count, struct error *error)
{
    struct sort_record *record = add(scan, stream, time_ns, kind, count, error);
    if (record)
        memcpy(record->values, values, count * sizeof *values);
    return record != NULL;
}

#define ADD(scan, stream, time_ns, kind, error, ...)                                               \
    add_values(scan, stream, time_ns, kind, (const uint64_t[]){__VA_ARGS__},                       \
               COUNT_OF(((const uint64_t[]){__VA_ARGS__})), error)

/* 1:THREAD:BEGIN:END:STATE */
static bool scan_state(struct scan *scan, const char *at, uint64_t line, struct error *error)
{
    struct subject subject;
    int64_t begin_ns, end_ns;
    uint64_t state;
    if (!take_subject(scan, &at, &subject, line) || !take_time(scan, &at, &begin_ns) ||
        !take_time(scan, &at, &end_ns) || !take_field(&at, &state) || *at || end_ns < begin_ns)
        return MALFORMED(error);
    scan->last_ns = begin_ns;
    /* A stream that is never used is idle to the end from the first lines on, also in a cut file.
     */
    bool idles = state == STATE_IDLE && subject.thread > 0;
    scan->reached_ns = MAXIMUM(scan->reached_ns, idles ? begin_ns : end_ns);
    if (subject.stream == SIZE_MAX || scan->uses_extensions)
        return true;
    if (state == STATE_RUNNING && end_ns > begin_ns) {
        /* The host is in another state while it launches a kernel. */
        struct thread_marks *marks = &scan->marks[subject.stream];
        marks->running_ns = begin_ns + 1;
        marks->has_work |= marks->named_ns == marks->running_ns;
    }
    return ADD(scan, subject.stream, begin_ns, RECORD_STATE, error, state,
               (uint64_t)(end_ns - begin_ns));
}

/* The frames of a call or of a sample. Only the first `count` levels have been set. */
struct stack_events {
    size_t count;
    struct frame_events levels[CALLER_LEVELS];
};

/* Collects the events of one line that belong together, such as a collective and its sizes. */
struct event_line {
    struct subject subject;
    int64_t time_ns;
    struct sort_record *counters; /* the record to add counters to; NULL after any other record */
    uint32_t collective_routine;  /* routine + 1 of the collective that begins here, or 0 */
    uint64_t sent, received, is_root, comm;
    struct file_events file;
    struct stack_events *callers, *sampled;
    uint64_t extension[SORT_VALUES];
    uint32_t extension_kind;
};

static bool add_counter(struct scan *scan, struct event_line *line, uint64_t type, uint64_t value,
                        struct error *error)
{
    uint32_t counter = counter_of_event(scan, type);
    if (counter >= MAX_COUNTERS)
        return true;
    if (!line->counters || line->counters->count == SORT_VALUES)
        line->counters = add(scan, line->subject.stream, line->time_ns, RECORD_COUNTERS, 0, error);
    if (!line->counters)
        return false;
    line->counters->values[line->counters->count++] = counter;
    line->counters->values[line->counters->count++] = value;
    return true;
}

static bool add_call(struct scan *scan, struct event_line *line, uint64_t type, uint64_t value,
                     struct error *error)
{
    uint32_t routine = value ? routine_of_event(scan, type, value) : 0;
    line->counters = NULL;
    if (paraver_type_is_region(type))
        return ADD(scan, line->subject.stream, line->time_ns, RECORD_REGION, error, routine);
    const struct routine *kind = &scan->trace->routines.items[routine];
    scan->header.applications.items[line->subject.application].calls_mpi |= value != 0;
    /* The file does not say which call completes a non-blocking collective, nor who the neighbours
     * in a neighbourhood collective are. So these cannot be matched across ranks. */
    bool matchable = kind->role == ROLE_COLLECTIVE && !kind->immediate &&
                     kind->collective != COLLECTIVE_NEIGHBOUR;
    scan->unmatched_collectives += kind->role == ROLE_COLLECTIVE && !matchable;
    /* The sizes and the communicator on a line belong to the last call that begins on it. */
    if (value)
        line->collective_routine = matchable ? routine + 1 : 0;
    scan->calls_messages |= kind->role == ROLE_MESSAGE;
    return ADD(scan, line->subject.stream, line->time_ns, RECORD_CALL, error,
               value ? routine + 1U : 0);
}

static bool is_counter(uint64_t type)
{
    return type / 1000000 == 42 || type / 1000000 == 44;
}

static void add_frame(struct event_line *line, uint64_t type, uint64_t value)
{
    uint64_t first = paraver_first_level(type);
    struct stack_events *stack = first >= TYPE_CALLER ? line->callers : line->sampled;
    while (stack->count <= type - first)
        stack->levels[stack->count++] = (struct frame_events){0};
    struct frame_events *level = &stack->levels[type - first];
    *(first == TYPE_CALLER || first == TYPE_SAMPLED ? &level->function : &level->line) = value;
}

static bool add_stack(struct scan *scan, const struct event_line *line, bool is_sample,
                      struct error *error)
{
    const struct stack_events *stack = is_sample ? line->sampled : line->callers;
    uint32_t site = stack->count ? site_of_events(scan, stack->levels, stack->count, is_sample) : 0;
    return !site || ADD(scan, line->subject.stream, line->time_ns,
                        is_sample ? RECORD_SAMPLE : RECORD_SITE, error, site);
}

static bool add_burst_mode_event(struct scan *scan, struct event_line *line, uint64_t type,
                                 uint64_t value, struct error *error)
{
    bool is_mode = type == TYPE_TRACING_MODE;
    scan->has_burst_mode |= is_mode && value == TRACING_BURSTS;
    scan->has_mpi_times |= !is_mode;
    line->counters = NULL;
    return ADD(scan, line->subject.stream, line->time_ns,
               is_mode ? RECORD_BURST_MODE : RECORD_MPI_TIME, error,
               is_mode ? value == TRACING_BURSTS : MINIMUM(value, (uint64_t)MAX_SPAN_NS));
}

static bool add_file_call(struct scan *scan, const struct event_line *line, struct error *error)
{
    uint64_t task = (uint64_t)line->subject.application << 32 | line->subject.task;
    return ADD(scan, line->subject.stream, line->time_ns, RECORD_FILE_CALL, error,
               routine_of_file_events(scan, &line->file), file_of_events(scan, task, &line->file),
               line->file.bytes);
}

static bool add_device_event(struct scan *scan, struct event_line *line, uint64_t type,
                             uint64_t value, struct error *error)
{
    enum device_event event = device_event_of(scan->labels, type);
    if (!event)
        return true;
    line->counters = NULL;
    if (event == DEVICE_EVENT_BYTES)
        return ADD(scan, line->subject.stream, line->time_ns, RECORD_DEVICE_BYTES, error,
                   MINIMUM(value, (uint64_t)MAX_SPAN_NS));
    if (value)
        device_event_note(scan, line->subject.stream, event, type, line->time_ns);
    bool is_call = event == DEVICE_EVENT_CALL || event == DEVICE_EVENT_COMMAND;
    return ADD(scan, line->subject.stream, line->time_ns,
               is_call ? RECORD_DEVICE_CALL : RECORD_KERNEL, error,
               value ? routine_of_device_event(scan, event, type, value) : 0);
}

static bool scan_event(struct scan *scan, struct event_line *line, uint64_t type, uint64_t value,
                       struct error *error)
{
    if (is_counter(type))
        return add_counter(scan, line, type, value, error);
    if (scan->uses_extensions) {
        bool step = type - TYPE_EXTENSION_STEP < EXTENSION_STEP_VALUES,
             op = type - TYPE_EXTENSION_OP < EXTENSION_OP_VALUES;
        if (step || op) {
            line->extension[type - (step ? TYPE_EXTENSION_STEP : TYPE_EXTENSION_OP)] = value;
            line->extension_kind = step ? RECORD_EXTENSION_STEP : RECORD_EXTENSION_OP;
        } else if (type == TYPE_EXTENSION_SAMPLE) {
            line->extension[0] = value;
            line->extension_kind = RECORD_SAMPLE;
        } else if (type - TYPE_EXTENSION_WORK < SORT_VALUES) {
            line->extension[type - TYPE_EXTENSION_WORK] = value % (UINT64_C(1) << 56);
            line->extension_kind = RECORD_EXTENSION_WORK;
        }
        return true;
    }
    if (paraver_type_is_of_devices(type))
        return add_device_event(scan, line, type, value, error);
    if (type - TYPE_MPI_MESSAGE <= TYPE_MPI_FILE - TYPE_MPI_MESSAGE || paraver_type_is_region(type))
        return add_call(scan, line, type, value, error);
    uint64_t *const parts[] = {&line->sent, &line->received, &line->is_root, &line->comm};
    if (type - TYPE_SENT_BYTES < COUNT_OF(parts))
        *parts[type - TYPE_SENT_BYTES] = value;
    if (paraver_first_level(type))
        add_frame(line, type, value);
    if (type == TYPE_COUNTER_SET)
        scan->counter_sets |= UINT64_C(1) << value % 64;
    if (file_events_take(&line->file, scan->labels, type, value))
        return true;
    if (type == TYPE_TRACING_MODE || (type && type == scan->labels->mpi_time_type))
        return add_burst_mode_event(scan, line, type, value, error);
    if (type != TYPE_FLUSH)
        return true;
    line->counters = NULL;
    return ADD(scan, line->subject.stream, line->time_ns, RECORD_FLUSH, error, value != 0);
}

/* Extrae marks the root's own call, and does not tell the other ranks who the root is. So each rank
 * numbers its collectives with a root on each communicator, and the root notes itself under that
 * number, for the second pass to look up. */
static bool add_collective(struct scan *scan, const struct event_line *line, struct error *error)
{
    uint64_t place = map_get(&scan->comm_of_id, line->subject.application, line->comm), turn = 0;
    if (place) {
        struct scanned_comm *comm = &scan->comms.items[place - 1];
        struct map_entry *seen = map_place(&scan->collectives_seen, place, line->subject.task);
        if (!seen->value) {
            map_fill(&scan->collectives_seen, seen, 1);
            comm->all_entered_ns = MAXIMUM(comm->all_entered_ns, line->time_ns);
        }
        unsigned collective = scan->trace->routines.items[line->collective_routine - 1].collective;
        if (collective_is_one_to_all(collective) || collective_is_all_to_one(collective))
            turn = seen->value++;
        if (turn && line->is_root) {
            ARRAY_EXTEND(&comm->roots, turn);
            comm->roots.items[turn - 1] = line->subject.task + 1;
        }
    }
    return ADD(scan, line->subject.stream, line->time_ns, RECORD_COLLECTIVE, error, place,
               line->sent, line->received, turn);
}

/* 2:THREAD:TIME:TYPE:VALUE:TYPE:VALUE... */
static bool scan_events(struct scan *scan, const char *at, uint64_t number, struct error *error)
{
    struct stack_events callers, sampled;
    struct event_line line = {.callers = &callers, .sampled = &sampled};
    callers.count = sampled.count = 0;
    if (!take_subject(scan, &at, &line.subject, number) || !take_time(scan, &at, &line.time_ns))
        return MALFORMED(error);
    scan->last_ns = line.time_ns;
    scan->reached_ns = MAXIMUM(scan->reached_ns, line.time_ns);
    while (*at) {
        uint64_t type, value;
        bool has_type = take_field(&at, &type) && take_char(&at, ':'),
             negative = take_char(&at, '-');
        if (!has_type || !take_number(&at, &value))
            return MALFORMED(error);
        if (line.subject.stream != SIZE_MAX && !negative &&
            !scan_event(scan, &line, type, value, error))
            return false;
    }
    if (line.extension_kind)
        return add_values(scan, line.subject.stream, line.time_ns, line.extension_kind,
                          line.extension, SORT_VALUES, error);
    if (line.collective_routine && !add_collective(scan, &line, error))
        return false;
    if (line.file.call && !add_file_call(scan, &line, error))
        return false;
    return add_stack(scan, &line, false, error) && add_stack(scan, &line, true, error);
}

/* A message line names both ends but no communicator, whereas poptrace matches the sends and
 * receives of one (sender, receiver, tag, communicator) in order. Messages that overtake each other
 * would be matched wrongly. So each message gets the first virtual communicator, a made-up copy of
 * the world, on which it overtakes nothing.
 *
 * To bound memory, (sender, receiver, tag) is hashed into a fixed number of buckets. A collision
 * may use up more virtual communicators, but never causes a wrong match. */
static bool choose_virtual_comm(struct scan *scan, uint64_t tasks, uint64_t tag,
                                struct message_times times, uint64_t *comm, struct error *error)
{
    enum { MOST_VIRTUAL_COMMS = 4096 };
    uint64_t buckets = trace_memory_share(scan->trace) / 256,
             queue = hash_pair(tasks, tag) % buckets;
    for (*comm = 0; *comm < MOST_VIRTUAL_COMMS; ++*comm) {
        struct map_entry *entry = map_place(&scan->queues, queue, *comm);
        if (!entry->value) {
            ARRAY_PUSH(&scan->latest_messages, times);
            map_fill(&scan->queues, entry, scan->latest_messages.count);
        }
        struct message_times *last = &scan->latest_messages.items[entry->value - 1];
        if (times.send_ns >= last->send_ns && times.post_ns >= last->post_ns) {
            *last = times;
            scan->virtual_comms = MAXIMUM(scan->virtual_comms, (uint32_t)*comm + 1);
            return true;
        }
    }
    return FAIL(error, "more than the limit of %d messages with one tag overtake each other",
                MOST_VIRTUAL_COMMS);
}

/* Which of the two threads is a stream is not known yet, so each gets its end, unless it is the
 * first of the task. */
static bool add_link(struct scan *scan, const struct subject *sender, int64_t send_ns,
                     const struct subject *receiver, int64_t received_ns, uint64_t bytes,
                     struct error *error)
{
    bytes = MINIMUM(bytes, (uint64_t)MAX_SPAN_NS);
    return (!sender->thread || ADD(scan, sender->stream, send_ns, RECORD_LINK, error,
                                   receiver->thread, (uint64_t)received_ns, bytes, true)) &&
           (!receiver->thread || ADD(scan, receiver->stream, received_ns, RECORD_LINK, error,
                                     sender->thread, (uint64_t)send_ns, bytes, false));
}

/* 3:SENDER:TIME:TIME:RECEIVER:TIME:TIME:BYTES:TAG, with a logical and a physical time for each. */
static bool scan_message(struct scan *scan, const char *at, uint64_t line, struct error *error)
{
    struct subject sender, receiver;
    struct message_times times;
    int64_t sent_ns, received_ns;
    uint64_t bytes, tag, comm;
    if (!take_subject(scan, &at, &sender, line) || !take_time(scan, &at, &times.send_ns) ||
        !take_time(scan, &at, &sent_ns) || !take_subject(scan, &at, &receiver, line) ||
        !take_time(scan, &at, &times.post_ns) || !take_time(scan, &at, &received_ns) ||
        !take_field(&at, &bytes) || !take_char(&at, ':'))
        return MALFORMED(error);
    take_char(&at, '-');
    if (!take_number(&at, &tag) || *at)
        return MALFORMED(error);
    bool is_known = sender.stream != SIZE_MAX && receiver.stream != SIZE_MAX &&
                    sender.application == receiver.application;
    bool outside = scan->edited && MAXIMUM(times.send_ns, received_ns) > scan->header.duration_ns;
    if (scan->uses_extensions || !is_known || outside)
        return true;
    /* A message between two threads of one task is not MPI: Extrae uses such lines to tie a thread
     * to its GPU or to the OpenMP tasks that it creates. */
    if (sender.task == receiver.task && sender.stream != receiver.stream)
        return add_link(scan, &sender, times.send_ns, &receiver, received_ns, bytes, error);
    tag &= INT32_MAX;
    times.post_ns = MINIMUM(times.post_ns, received_ns);
    uint64_t id = scan->messages++;
    return choose_virtual_comm(scan, (uint64_t)sender.task << 32 | receiver.task, tag, times, &comm,
                               error) &&
           ADD(scan, sender.stream, times.send_ns, RECORD_SEND, error, receiver.task, tag, bytes,
               comm) &&
           ADD(scan, receiver.stream, times.post_ns, RECORD_POST, error, id) &&
           ADD(scan, receiver.stream, received_ns, RECORD_RECEIVE, error, sender.task, tag, bytes,
               comm, id);
}

/* c:APPLICATION:ID:SIZE:TASK:TASK... */
static bool scan_comm(struct scan *scan, const char *at, struct error *error)
{
    uint64_t application, id, size, task;
    if (!take_field(&at, &application) || !take_field(&at, &id) || !take_field(&at, &size))
        return MALFORMED(error);
    bool is_self = size == 1 && strcmp(at, ":-1") == 0;
    ARRAY(int32_t) members = {0};
    bool exists = application - 1 < scan->header.applications.count;
    for (; size > 0 && take_char(&at, ':'); size--) {
        exists &= !take_char(&at, '-');
        if (!take_number(&at, &task))
            break;
        exists = exists && task - 1 < scan->header.applications.items[application - 1].tasks;
        if (exists)
            ARRAY_PUSH(&members, (int32_t)task - 1);
    }
    uint32_t group =
        exists ? comms_add_group(&scan->trace->comms, members.items, members.count) : NO_ID;
    ARRAY_FREE(&members);
    if (size > 0 || *at)
        return MALFORMED(error);
    ARRAY_PUSH(&scan->comms, (struct scanned_comm){group, is_self, NO_ID});
    map_put(&scan->comm_of_id, application - 1, id, scan->comms.count);
    return true;
}

static bool scan_comment(struct scan *scan, const char *text, struct error *error)
{
    scan->edited |= strstr(text, ":CUTTER:") || strstr(text, ":FILTER:");
    if (scan->in_body ||
        !(text_starts(text, EXTENSION_DEFINITIONS) || text_starts(text, EXTENSION_DEFINITIONS_1)))
        return true;
    return codec_from_hex(text + strlen(EXTENSION_DEFINITIONS), &scan->stored_definitions) ||
           MALFORMED(error);
}

bool scan_line(struct scan *scan, const struct line *line, struct error *error)
{
    char kind = line->text[0];
    const char *rest = line->text + 1;
    if (kind >= '1' && kind <= '3' && !scan->in_body) {
        scan->in_body = true;
        scan->uses_extensions = scan->stored_definitions.count && !scan->edited;
    }
    switch (kind) {
    case '1':
        return scan_state(scan, rest, line->number, error);
    case '2':
        return scan_events(scan, rest, line->number, error);
    case '3':
        return scan_message(scan, rest, line->number, error);
    case 'c':
    case 'C':
        return scan_comm(scan, rest, error);
    case '#':
        return scan_comment(scan, line->text, error);
    default:
        /* Ignored: intercommunicators (i), and obsolete global communication records (4). */
        return ((kind == 'i' || kind == 'I' || kind == '4') && *rest == ':') || MALFORMED(error);
    }
}

void scan_free(struct scan *scan)
{
    external_sort_free(&scan->sorted);
    ARRAY_FREE(&scan->header.applications);
    ARRAY_FREE(&scan->header.tasks);
    free(scan->marks);
    for (size_t i = 0; i < scan->comms.count; i++)
        ARRAY_FREE(&scan->comms.items[i].roots);
    ARRAY_FREE(&scan->comms);
    ARRAY_FREE(&scan->latest_messages);
    ARRAY_FREE(&scan->stored_definitions);
    map_free(&scan->comm_of_id);
    map_free(&scan->collectives_seen);
    map_free(&scan->open_files);
    map_free(&scan->event_ids);
    map_free(&scan->queues);
}
