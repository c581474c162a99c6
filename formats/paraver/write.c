/* Writes a trace for Paraver: NAME.prv or NAME.prv.gz, with its .pcf and .row. */
#include "formats/paraver/paraver.h"

#include "common/progress.h"
#include "common/text.h"
#include "formats/model/cursor.h"
#include "formats/model/definitions_codec.h"
#include "formats/model/external_sort.h"
#include "formats/paraver/pcf_and_row.h"
#include "formats/paraver/stream_lines.h"
#include "formats/paraver/vocabulary.h"
#include "formats/paraver/work_record.h"

#include <time.h>
#include <zlib.h>

struct call_code {
    uint64_t type, value, state;
};

/* How far a thread has been written. Lines must be in order of time across all threads, so each
 * thread takes two turns for each step: one at its beginning, and one at its end, which also writes
 * the burst that follows. Each sample of that burst takes one more. */
struct position {
    struct cursor cursor;
    bool in_step;
    uint32_t device_call,
        device_depth;             /* the outermost call of a runtime under way, and how many are */
    struct burst_samples samples; /* those that are yet to be written */
};

struct writer {
    const struct trace *trace;
    gzFile out;
    byte_array text;
    struct call_code *calls;
    uint64_t counter_types[MAX_COUNTERS];
    struct store store;
    struct external_sort lines; /* those of messages and streams: see stream_lines.h */
    uint32_t *host_threads;
    uint8_t *work_names;
    struct error *error;
};

static void put_text(struct writer *writer, const char *text)
{
    bytes_append(&writer->text, text, strlen(text));
}

static void put_number(struct writer *writer, char before, uint64_t number)
{
    char digits[24], *at = digits + sizeof digits;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    *--at = before;
    bytes_append(&writer->text, at, (size_t)(digits + sizeof digits - at));
}

static void end_line(struct writer *writer, bool last)
{
    put_text(writer, "\n");
    if (last || writer->text.count > 1 << 16) {
        gzfwrite(writer->text.items, 1, writer->text.count, writer->out);
        writer->text.count = 0;
    }
}

static uint64_t place_of_thread(const struct writer *writer, size_t index)
{
    const struct thread *thread = &writer->trace->threads.items[index];
    return place_of(thread->rank, thread->index);
}

/* The time counts from the beginning of the trace. */
static void put_place(struct writer *writer, const char *before, uint64_t place, int64_t time_ns)
{
    put_text(writer, before);
    put_text(writer, ":0:1");
    put_number(writer, ':', (place >> 32) + 1);
    put_number(writer, ':', (uint32_t)place + 1U);
    put_number(writer, ':', (uint64_t)time_ns);
}

static void begin_events(struct writer *writer, size_t thread, int64_t time_ns)
{
    put_place(writer, "2", place_of_thread(writer, thread), time_ns - writer->trace->span.from_ns);
}

static void put_event(struct writer *writer, uint64_t type, uint64_t value)
{
    put_number(writer, ':', type);
    put_number(writer, ':', value);
}

static void put_extension(struct writer *writer, uint64_t first_type, const uint64_t *values,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] || i == 0)
            put_event(writer, first_type + i, values[i]);
    end_line(writer, false);
}

static void put_state(struct writer *writer, size_t thread, int64_t from_ns, int64_t to_ns,
                      uint64_t state)
{
    if (from_ns == to_ns)
        return;
    put_place(writer, "1", place_of_thread(writer, thread), from_ns - writer->trace->span.from_ns);
    put_event(writer, (uint64_t)(to_ns - writer->trace->span.from_ns), state);
    end_line(writer, false);
}

static uint64_t state_of_call(const struct trace *trace, uint32_t id)
{
    const struct routine *routine = &trace->routines.items[id];
    const char *name = names_text(&trace->routine_names, id);
    bool receives = strstr(name, "recv") || strstr(name, "Recv");
    if (routine->device_call == DEVICE_CALL_WAIT)
        return STATE_SYNCHRONIZING;
    if (routine->device_call == DEVICE_CALL_COPY || routine->device_call == DEVICE_CALL_MEMSET)
        return STATE_MEMORY_TRANSFER;
    switch (routine->role) {
    case ROLE_MESSAGE:
        if (strstr(name, "endrecv"))
            return STATE_SEND_RECEIVE;
        if (routine->immediate)
            return receives ? STATE_IMMEDIATE_RECEIVE : STATE_IMMEDIATE_SEND;
        return receives ? STATE_RECEIVING : STATE_SENDING;
    case ROLE_POLL:
    case ROLE_PROBE:
        return STATE_TESTING;
    case ROLE_COLLECTIVE:
        return routine->collective == COLLECTIVE_BARRIER ? STATE_SYNCHRONIZING : STATE_COLLECTIVE;
    case ROLE_FILE:
        return STATE_IO;
    default:
        return text_starts(name, "MPI_Wait") ? STATE_WAITING : STATE_OTHER;
    }
}

/* The model has one MPI_COMM_SELF for all ranks. Paraver lists the members of a communicator, so
 * each rank gets its own, numbered after all other communicators. */
static uint64_t comm_id(const struct trace *trace, uint32_t comm, int32_t rank)
{
    return 1 + (trace->comms.items[comm].group == NO_ID ? trace->comms.count + (size_t)rank : comm);
}

/* The innermost frames of the site, as Extrae writes them. */
static void put_frames(struct writer *writer, uint32_t site, uint64_t function_type,
                       uint64_t line_type)
{
    const struct call_tree *tree = &writer->trace->tree;
    for (unsigned level = 0; site && level < WRITTEN_LEVELS;
         level++, site = tree->sites.items[site].parent) {
        put_event(writer, function_type + level, site_function(tree, site));
        put_event(writer, line_type + level, tree->sites.items[site].frame);
    }
}

static void put_call_events(struct writer *writer, const struct thread *thread,
                            const struct step *step)
{
    put_event(writer, writer->calls[step->routine].type, writer->calls[step->routine].value);
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        if (op->kind == OP_COLLECTIVE && writer->calls[step->routine].type == TYPE_MPI_COLLECTIVE) {
            bool summed = collective_counts_every_peer(op->collective);
            uint64_t buffer_bytes =
                collective_payload(op, comm_size(&writer->trace->comms, op->comm));
            put_event(writer, TYPE_SENT_BYTES, summed ? buffer_bytes : op->bytes);
            put_event(writer, TYPE_RECEIVED_BYTES, summed ? buffer_bytes : op->received_bytes);
            put_event(writer, TYPE_COMM, comm_id(writer->trace, op->comm, thread->rank));
            if (op->peer == thread->rank && !op_has_sources(op))
                put_event(writer, TYPE_IS_ROOT, 1);
        }
    }
    put_frames(writer, step->site, TYPE_CALLER, TYPE_CALLER_LINE);
}

/* Extrae's calls of a device's runtime do not nest, so only the outermost is shown. */
static void put_region_event(struct writer *writer, struct position *position)
{
    const struct step *step = &position->cursor.step;
    const struct call_code *code = &writer->calls[step->routine];
    bool enters = step->kind == STEP_ENTER;
    if (!writer->trace->routines.items[step->routine].device_call) {
        put_event(writer, TYPE_USER_FUNCTION, enters ? code->value : 0);
    } else if (enters ? position->device_depth++ == 0
                      : position->device_depth && --position->device_depth == 0) {
        put_event(writer, code->type, enters ? code->value : 0);
        position->device_call = enters ? step->routine : 0;
    }
}

static void put_entry(struct writer *writer, size_t thread, struct position *position)
{
    const struct step *step = &position->cursor.step;
    static const uint64_t states[STEP_KIND_COUNT] = {[STEP_FLUSH] = STATE_IO,
                                                     [STEP_OFF] = STATE_OFF,
                                                     [STEP_IO] = STATE_IO,
                                                     [STEP_ABSENT] = STATE_NOT_CREATED,
                                                     [STEP_IDLE] = STATE_IDLE};
    put_state(writer, thread, step->enter_ns, step->leave_ns,
              step->kind == STEP_CALL ? writer->calls[step->routine].state : states[step->kind]);
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        const uint64_t values[EXTENSION_OP_VALUES] = {(op->kind + 1U) | (uint64_t)op->mode << 8 |
                                                          (uint64_t)op->collective << 16,
                                                      op->request,
                                                      op->comm,
                                                      (uint32_t)op->peer + 1U,
                                                      op->bytes,
                                                      op->received_bytes};
        begin_events(writer, thread, step->enter_ns);
        put_extension(writer, TYPE_EXTENSION_OP, values, COUNT_OF(values));
    }
    begin_events(writer, thread, step->enter_ns);
    if (step->kind == STEP_CALL)
        put_call_events(writer, &writer->trace->threads.items[thread], step);
    else if (step->kind == STEP_ENTER || step->kind == STEP_LEAVE)
        put_region_event(writer, position);
    else if (step->kind == STEP_FLUSH)
        put_event(writer, TYPE_FLUSH, 1);
    for (size_t i = 0; step->counters && i < writer->trace->counters.count; i++)
        put_event(writer, writer->counter_types[i], step->counters[i]);
    const uint64_t values[EXTENSION_STEP_VALUES] = {step->kind + 1U, step->routine, step->site,
                                                    (uint64_t)(step->leave_ns - step->enter_ns),
                                                    step->counters != NULL};
    put_extension(writer, TYPE_EXTENSION_STEP, values, COUNT_OF(values));
}

static int64_t next_turn_in_burst(const struct position *position)
{
    return position->samples.count ? position->samples.items->time_ns
                                   : position->cursor.step.enter_ns;
}

/* Writes the lines of the thread's turn. Gives the time of its next turn, or NO_TIME at its end. */
static int64_t advance(struct writer *writer, size_t thread, struct position *position)
{
    const struct step *step = &position->cursor.step;
    if (position->samples.count) {
        const struct stack_sample *sample = position->samples.items++;
        position->samples.count--;
        begin_events(writer, thread, sample->time_ns);
        put_frames(writer, sample->site, TYPE_SAMPLED, TYPE_SAMPLED_LINE);
        put_extension(writer, TYPE_EXTENSION_SAMPLE, (const uint64_t[]){sample->site}, 1);
        return next_turn_in_burst(position);
    }
    position->in_step = !position->in_step;
    if (position->in_step) {
        put_entry(writer, thread, position);
        return step->leave_ns;
    }
    if (!position->cursor.next_block) {
        begin_events(writer, thread, position->cursor.thread->begin_ns);
        put_extension(writer, TYPE_EXTENSION_STEP, (const uint64_t[]){0}, 1);
    } else if (step->kind == STEP_CALL || step->kind == STEP_FLUSH) {
        begin_events(writer, thread, step->leave_ns);
        put_event(writer, step->kind == STEP_CALL ? writer->calls[step->routine].type : TYPE_FLUSH,
                  0);
        end_line(writer, false);
    }
    if (!cursor_next(&position->cursor))
        return NO_TIME;
    put_state(writer, thread, position->cursor.burst_from_ns, step->enter_ns,
              position->device_call ? writer->calls[position->device_call].state : STATE_RUNNING);
    position->samples = cursor_samples(&position->cursor, ALL_TIME);
    return next_turn_in_burst(position);
}

static bool keep_message(void *context, const struct message *message)
{
    struct writer *writer = context;
    int64_t origin_ns = writer->trace->span.from_ns;
    struct sort_record *record = external_sort_add(&writer->lines, 0, writer->error);
    if (record)
        *record = (struct sort_record){
            message->send_ns - origin_ns,
            LINE_MESSAGE,
            SORT_VALUES,
            {place_of_thread(writer, message->sender), place_of_thread(writer, message->receiver),
             (uint64_t)(message->receive_posted_ns - origin_ns),
             (uint64_t)(message->received_ns - origin_ns), message->bytes, (uint32_t)message->tag}};
    return record != NULL;
}

static void put_message(struct writer *writer, const struct sort_record *record)
{
    put_place(writer, "3", record->values[0], record->time_ns);
    put_number(writer, ':', (uint64_t)record->time_ns);
    put_place(writer, "", record->values[1], (int64_t)record->values[2]);
    for (size_t i = 3; i < SORT_VALUES; i++)
        put_number(writer, ':', record->values[i]);
    end_line(writer, false);
}

static void put_shown_work(struct writer *writer, const struct sort_record *record)
{
    const uint64_t *values = record->values;
    bool begins = record->kind == LINE_WORK_BEGIN, is_kernel = values[1] == WORK_KERNEL;
    if (begins) {
        put_place(writer, "1", values[0], record->time_ns);
        put_event(writer, (uint64_t)record->time_ns + values[3],
                  is_kernel ? STATE_RUNNING : STATE_MEMORY_TRANSFER);
        end_line(writer, false);
    }
    put_place(writer, "2", values[0], record->time_ns);
    put_event(writer, is_kernel ? TYPE_CUDA_KERNEL : TYPE_CUDA_TRANSFER,
              begins ? writer->calls[values[2]].value : 0);
    if (begins && values[4])
        put_event(writer, TYPE_CUDA_BYTES, values[4]);
    end_line(writer, false);
}

static void put_exact_work(struct writer *writer, const struct sort_record *record)
{
    const struct device_stream *stream =
        &writer->trace->devices.streams.items[work_of_record(record).stream];
    put_place(writer, "2",
              place_of(stream->rank, writer->host_threads[stream->rank] + stream->index),
              record->time_ns);
    put_extension(writer, TYPE_EXTENSION_WORK, record->values, SORT_VALUES);
}

static void put_sorted_line(struct writer *writer, const struct sort_record *record)
{
    if (record->kind == LINE_MESSAGE)
        put_message(writer, record);
    else if (record->kind == LINE_WORK)
        put_exact_work(writer, record);
    else
        put_shown_work(writer, record);
}

static bool put_records(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    struct position *positions = allocate(trace->threads.count, sizeof *positions);
    heap due = {0};
    for (size_t i = 0; i < trace->threads.count; i++) {
        positions[i].cursor = cursor_open(trace, &trace->threads.items[i], writer->error);
        positions[i].in_step = true;
        if (trace->threads.items[i].steps)
            heap_push(&due, trace->threads.items[i].begin_ns, (int64_t)i);
    }
    struct sort_reader lines;
    external_sort_open(&lines, &writer->lines, 0, writer->error);
    for (bool more = external_sort_next(&lines); more || due.count;) {
        if (more && (!due.count || trace->span.from_ns + lines.record.time_ns < due.items[0].key)) {
            put_sorted_line(writer, &lines.record);
            more = external_sort_next(&lines);
            continue;
        }
        size_t thread = (size_t)heap_pop(&due).value;
        int64_t next_ns = advance(writer, thread, &positions[thread]);
        if (next_ns != NO_TIME)
            heap_push(&due, next_ns, (int64_t)thread);
    }
    bool read = external_sort_close(&lines);
    for (size_t i = 0; i < trace->threads.count; i++)
        read = cursor_close(&positions[i].cursor) && read;
    ARRAY_FREE(&due);
    free(positions);
    return read;
}

static void put_comms(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    for (uint32_t id = 0; id < trace->comms.count + trace->ranks.count; id++) {
        bool self = id >= trace->comms.count;
        uint32_t size = self ? 1 : comm_size(&trace->comms, id);
        put_text(writer, "c:1");
        put_event(writer, id + 1U, size);
        for (uint32_t i = 0; i < size; i++)
            put_number(writer, ':',
                       1 + (self ? id - trace->comms.count
                            : trace->comms.items[id].group == NO_ID
                                ? 0
                                : (size_t)comm_member(&trace->comms, id, i)));
        end_line(writer, false);
    }
}

static void put_definitions(struct writer *writer)
{
    enum { BYTES_PER_LINE = 500 };
    byte_array definitions = {0};
    definitions_put(&definitions, writer->trace);
    for (size_t at = 0; at < definitions.count; at += BYTES_PER_LINE) {
        char digits[2 * BYTES_PER_LINE + 1];
        codec_to_hex(definitions.items + at,
                     MINIMUM(definitions.count - at, (size_t)BYTES_PER_LINE), digits);
        put_text(writer, EXTENSION_DEFINITIONS);
        put_text(writer, digits);
        end_line(writer, false);
    }
    ARRAY_FREE(&definitions);
}

static void put_header(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    uint32_t *node_of_text = allocate(trace->texts.count, sizeof *node_of_text);
    uint32_t nodes = paraver_number_nodes(trace, node_of_text);
    uint32_t *cpus = allocate(nodes, sizeof *cpus);
    FOR_EACH (const struct thread, thread, &trace->threads)
        cpus[node_of_text[trace->ranks.items[thread->rank].texts[TEXT_NODE]] - 1]++;
    char date[64];
    struct tm now;
    strftime(date, sizeof date, PARAVER_MAGIC " (%d/%m/%Y at %H:%M)",
             localtime_r(&(time_t){time(NULL)}, &now));
    put_text(writer, date);
    put_number(writer, ':', (uint64_t)(trace->span.to_ns - trace->span.from_ns));
    put_text(writer, "_ns");
    put_number(writer, ':', nodes);
    for (uint32_t node = 0; node < nodes; node++)
        put_number(writer, node ? ',' : '(', cpus[node]);
    put_text(writer, "):1");
    put_number(writer, ':', trace->ranks.count);
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        put_number(writer, rank ? ',' : '(',
                   writer->host_threads[rank] + paraver_streams_of(trace, rank));
        put_number(writer, ':', node_of_text[trace->ranks.items[rank].texts[TEXT_NODE]]);
    }
    put_text(writer, ")");
    put_number(writer, ',', trace->comms.count + trace->ranks.count);
    end_line(writer, false);
    free(node_of_text);
    free(cpus);
}

static bool put_all(struct writer *writer, message_lister *list_messages)
{
    const struct trace *trace = writer->trace;
    progress_stage("writing", 2 * trace_steps(trace));
    external_sort_init(&writer->lines, &writer->store, 1, trace_memory_share(trace));
    if (!list_messages(trace, keep_message, writer, writer->error) ||
        !stream_lines_add(trace, writer->host_threads, &writer->lines, writer->work_names,
                          writer->error))
        return false;
    for (uint32_t i = 0; i < trace->routines.count; i++)
        writer->calls[i] =
            (struct call_code){paraver_routine_type(trace, i), paraver_routine_value(trace, i),
                               state_of_call(trace, i)};
    for (size_t i = 0; i < trace->counters.count; i++)
        writer->counter_types[i] = paraver_counter_type(trace, i);
    put_header(writer);
    put_comms(writer);
    put_definitions(writer);
    bool written = put_records(writer);
    /* A harmless last event: a file whose records stop short of its duration looks truncated. */
    begin_events(writer, 0, trace->span.to_ns);
    put_event(writer, TYPE_FLUSH, 0);
    end_line(writer, true);
    return written;
}

bool paraver_write(struct trace *trace, const struct derived *derived,
                   const struct staging *staging, const char *name, struct error *error)
{
    char path[PATH_MAX];
    gzFile out = path_join(path, staging->folder, name)
                     ? gzopen(path, text_ends(name, ".gz") ? "wbe" : "wbeT")
                     : NULL;
    if (!out)
        return FAIL_ERRNO(error, "cannot write %s", name);
    struct writer writer = {.trace = trace,
                            .out = out,
                            .calls = allocate(trace->routines.count, sizeof *writer.calls),
                            .host_threads = paraver_host_threads(trace),
                            .work_names = allocate(trace->routines.count, 1),
                            .error = error};
    store_init(&writer.store, trace_memory_share(trace) / 2);
    bool written = put_all(&writer, derived->list_messages);
    int code;
    gzerror(out, &code);
    if ((gzclose(out) != Z_OK || code != Z_OK) && written)
        written = FAIL_ERRNO(error, "cannot write %s", name);
    written = written && paraver_publish(trace, writer.work_names, staging, name, error);
    external_sort_free(&writer.lines);
    store_free(&writer.store);
    ARRAY_FREE(&writer.text);
    free(writer.calls);
    free(writer.host_threads);
    free(writer.work_names);
    return written;
}
