#include "formats/paraver/streams.h"

#include "common/text.h"
#include "formats/model/cursor.h"
#include "formats/paraver/device_events.h"
#include "formats/paraver/vocabulary.h"
#include "formats/paraver/work_record.h"

#include <inttypes.h>

/* Extrae names a stream like CUDA-D1.S2-node, and counts both from 1. Other streams of a rank are
 * taken to be on one device, unless their names differ before a dot. */
static uint32_t add_stream(struct trace *trace, const struct scan *scan, int32_t rank,
                           size_t stream, unsigned number)
{
    const char *label = labels_find(scan->labels, THREAD_NAMES, stream + 1),
               *runtime = scan->marks[stream].runtime, *at = label ? strchr(label, '-') : NULL;
    char name[32], device[128];
    uint64_t device_number, stream_number;
    TEXT_PRINT(name, "stream %u", number);
    TEXT_PRINT(device, "%s 0", runtime ? runtime : "GPU");
    if (at && take_char(&at, '-') && take_char(&at, 'D') && take_number(&at, &device_number) &&
        take_char(&at, '.') && take_char(&at, 'S') && take_number(&at, &stream_number)) {
        TEXT_PRINT(name, "stream %" PRIu64, stream_number);
        TEXT_PRINT(device, "%.*s %" PRIu64, (int)strcspn(label, "-"), label, device_number - 1);
    } else if (label && text_starts(label, "GPU_")) {
        TEXT_PRINT(device, "%.*s", (int)strcspn(label, "."), label);
    } else if (label && text_starts(label, "OpenCL-")) {
        TEXT_PRINT(device, "OpenCL 0");
    }
    return devices_add_stream(trace, rank, (struct stream_description){name, device});
}

void streams_define(struct trace *trace, struct scan *scan, int32_t rank,
                    const struct paraver_task *task)
{
    unsigned streams = 0, threads = 0;
    size_t end = (size_t)task->first_stream + task->threads;
    for (size_t i = task->first_stream + 1U; i < end; i++)
        if (thread_is_device_stream(scan, i))
            scan->marks[i].device_stream = 1 + add_stream(trace, scan, rank, i, ++streams);
    for (size_t i = task->first_stream; i < end; i++) {
        struct thread_marks *marks = &scan->marks[i];
        /* Beside streams, a thread without a name that never runs is a stream that was not used. */
        bool unused = streams && threads && !marks->running_ns &&
                      !labels_find(scan->labels, THREAD_NAMES, i + 1);
        marks->host_thread = marks->device_stream || unused ? 0 : ++threads;
    }
}

/* Makes work of the records of one stream. */
struct stream_decoder {
    struct trace *trace;
    const struct decoder_input *input;
    const struct paraver_task *task;
    uint32_t stream;
    work_list *list;
    bool full;
    /* `open` is under way, and `closed` is the last before it. It joins the list when the links of
     * its last instant have been seen. */
    struct device_work open, closed;
    bool has_open, has_closed;
    ARRAY(struct sort_record) links; /* of the current instant */
};

static void keep_closed(struct stream_decoder *decoder)
{
    struct device_work *work = &decoder->closed;
    if (!decoder->has_closed)
        return;
    if (!work->name)
        work->name =
            trace_add_routine(decoder->trace, work->kind == WORK_KERNEL ? WORK_UNNAMED_KERNEL
                                              : work->kind == WORK_COPY ? WORK_UNNAMED_COPY
                                                                        : WORK_UNNAMED_MEMSET);
    decoder->full |= !work_list_add(decoder->trace, decoder->list, work);
    decoder->has_closed = false;
}

static void close_work(struct stream_decoder *decoder, int64_t now_ns)
{
    if (!decoder->has_open)
        return;
    keep_closed(decoder);
    decoder->closed = decoder->open;
    decoder->closed.time.to_ns = MINIMUM(decoder->open.time.to_ns, now_ns);
    decoder->has_closed = true;
    decoder->has_open = false;
}

/* A state and several events may all announce the same work. */
static void open_work(struct stream_decoder *decoder, enum work_kind kind, uint32_t name,
                      int64_t now_ns)
{
    struct device_work *work = &decoder->open;
    if (!decoder->has_open || work->time.from_ns != now_ns ||
        (work->kind == WORK_KERNEL) != (kind == WORK_KERNEL)) {
        close_work(decoder, now_ns);
        *work = (struct device_work){NO_TIME, {now_ns, INT64_MAX}, .stream = decoder->stream};
    }
    work->kind = kind;
    work->name = name ? name : work->name;
    decoder->has_open = true;
}

/* Its routine is the call that launched the work, or else the name of a copy or a memset. */
static void take_command(struct stream_decoder *decoder, uint32_t routine, int64_t now_ns)
{
    unsigned call = decoder->trace->routines.items[routine].device_call;
    bool sets =
        call == DEVICE_CALL_MEMSET ||
        strcmp(names_text(&decoder->trace->routine_names, routine), WORK_UNNAMED_MEMSET) == 0;
    if (call == DEVICE_CALL_LAUNCH || call == DEVICE_CALL_GRAPH)
        open_work(decoder, WORK_KERNEL, 0, now_ns);
    else if (sets || call == DEVICE_CALL_COPY || call == DEVICE_CALL_NONE)
        open_work(decoder, sets ? WORK_MEMSET : WORK_COPY, call ? 0 : routine, now_ns);
    else
        close_work(decoder, now_ns);
}

/* An end that comes just after a beginning may be that of the work before, from another type. */
static void take_end(struct stream_decoder *decoder, int64_t now_ns)
{
    bool is_late = decoder->open.time.from_ns == now_ns && decoder->has_closed &&
                   decoder->closed.time.to_ns == now_ns;
    if (!is_late)
        close_work(decoder, now_ns);
}

/* States stand in for the events that a filter has removed. */
static void take_state(struct stream_decoder *decoder, const struct sort_record *record)
{
    bool runs = record->values[0] == STATE_RUNNING && !decoder->input->scan->has_kernel_events;
    if (!record->values[1] || (!runs && record->values[0] != STATE_MEMORY_TRANSFER))
        return;
    open_work(decoder, runs ? WORK_KERNEL : WORK_COPY, 0, record->time_ns);
    decoder->open.time.to_ns = record->time_ns + (int64_t)record->values[1];
}

static void take_record(struct stream_decoder *decoder, const struct sort_record *record)
{
    uint64_t value = record->values[0];
    bool is_work = record->kind == RECORD_DEVICE_CALL || record->kind == RECORD_KERNEL;
    if (is_work && !value)
        take_end(decoder, record->time_ns);
    else if (record->kind == RECORD_DEVICE_CALL)
        take_command(decoder, (uint32_t)value, record->time_ns);
    else if (record->kind == RECORD_KERNEL)
        open_work(decoder, WORK_KERNEL, (uint32_t)value, record->time_ns);
    else if (record->kind == RECORD_STATE)
        take_state(decoder, record);
    else if (record->kind == RECORD_LINK && decoder->links.count < MAX_NESTING)
        ARRAY_PUSH(&decoder->links, *record);
    else if (record->kind == RECORD_DEVICE_BYTES && decoder->has_open &&
             decoder->open.kind != WORK_KERNEL && value)
        decoder->open.bytes = value;
}

/* Extrae draws a line from a launch to the start of its kernel, from a call that copies to the
 * device to the end of that copy, and from the start of a copy to the host to the end of its call.
 * The launch becomes a time within the call, which move_to_entries then corrects. */
static void take_link(struct stream_decoder *decoder, const struct sort_record *link)
{
    const uint64_t *values = link->values;
    bool leaves = values[LINK_LEAVES], has_open = decoder->has_open,
         has_ended = decoder->has_closed && decoder->closed.time.to_ns == link->time_ns;
    bool is_of_open = has_open && (leaves || !has_ended ||
                                   (!values[LINK_BYTES] && decoder->open.kind == WORK_KERNEL));
    struct device_work *work = is_of_open ? &decoder->open : &decoder->closed;
    uint32_t thread =
        decoder->input->scan->marks[decoder->task->first_stream + values[LINK_THREAD]].host_thread;
    int64_t launch_ns = (int64_t)values[LINK_TIME] - leaves;
    if (!thread || (!is_of_open && !has_ended) || launch_ns < work->launch_ns)
        return;
    work->launch_ns = launch_ns;
    work->thread = thread - 1;
    if (work->kind == WORK_KERNEL)
        return;
    work->bytes = work->bytes ? work->bytes : values[LINK_BYTES];
    if (work->kind == WORK_COPY && !work->name)
        work->name =
            trace_add_routine(decoder->trace, leaves ? WORK_COPY_TO_HOST : WORK_COPY_TO_DEVICE);
}

static void end_instant(struct stream_decoder *decoder, int64_t now_ns)
{
    if (decoder->open.time.to_ns <= now_ns)
        close_work(decoder, now_ns);
    FOR_EACH (const struct sort_record, link, &decoder->links)
        take_link(decoder, link);
    decoder->links.count = 0;
}

static void decode_extrae(struct stream_decoder *decoder, struct sort_reader *reader)
{
    int64_t now_ns = 0, end_ns = decoder->input->end_ns;
    while (!decoder->full && external_sort_next(reader) && reader->record.time_ns <= end_ns) {
        if (reader->record.time_ns != now_ns)
            end_instant(decoder, now_ns);
        now_ns = reader->record.time_ns;
        take_record(decoder, &reader->record);
    }
    end_instant(decoder, now_ns);
    close_work(decoder, end_ns);
    keep_closed(decoder);
    ARRAY_FREE(&decoder->links);
}

/* The last line of a truncated file may be anything. */
static void decode_extensions(const struct stream_decoder *decoder, int32_t rank,
                              struct sort_reader *reader)
{
    struct trace *trace = decoder->trace;
    for (bool fits = true; fits && external_sort_next(reader);) {
        if (reader->record.kind != RECORD_EXTENSION_WORK)
            continue;
        struct device_work work = work_of_record(&reader->record);
        if (decoder->input->truncated)
            work.time.to_ns = MINIMUM(work.time.to_ns, decoder->input->end_ns);
        if (work.kind < WORK_KINDS && work.name < trace->routines.count &&
            work.site < trace->tree.sites.count && work.stream < trace->devices.streams.count &&
            trace->devices.streams.items[work.stream].rank == rank)
            fits = work_list_add(trace, decoder->list, &work);
        else if (!decoder->input->truncated)
            trace->devices.ranks.items[rank].loss = WORK_DAMAGED;
    }
}

static int by_launch(const void *left, const void *right)
{
    const struct device_work *a = left, *b = right;
    return COMPARE(a->launch_ns, b->launch_ns);
}

/* Moves each launch that lies within one of the thread's calls to the entry of that call. The list
 * is in the order of the launches. */
static bool move_to_entries(const struct trace *trace, const struct thread *thread, work_list *list,
                            struct error *error)
{
    struct cursor cursor = cursor_open(trace, thread, error);
    struct device_work *work = list->items;
    for (int64_t enter_ns = 0; work < ARRAY_END(list) && cursor_next(&cursor);) {
        const struct step *step = &cursor.step;
        if (!trace->routines.items[step->routine].device_call)
            continue;
        enter_ns = step->kind == STEP_ENTER ? step->enter_ns : enter_ns;
        for (;
             step->kind == STEP_LEAVE && work < ARRAY_END(list) && work->launch_ns < step->enter_ns;
             work++)
            if (work->thread == thread->index && work->launch_ns > enter_ns)
                work->launch_ns = enter_ns;
    }
    return cursor_close(&cursor);
}

static bool find_launches(const struct trace *trace, int32_t rank, const uint32_t *next_thread,
                          work_list *list, struct error *error)
{
    ARRAY_SORT(list, by_launch);
    bool found = move_to_entries(trace, &trace->threads.items[rank], list, error);
    for (uint32_t i = next_thread[rank]; found && i; i = next_thread[i]) {
        ARRAY_SORT(list, by_launch);
        found = move_to_entries(trace, &trace->threads.items[i], list, error);
    }
    return found && work_guess_launches(trace, rank, next_thread, list, error);
}

static bool decode_rank(struct trace *trace, const struct decoder_input *input, int32_t rank,
                        const struct paraver_task *task, work_list *list, struct error *error)
{
    const struct scan *scan = input->scan;
    uint32_t streams = trace->devices.ranks.items[rank].streams;
    if (streams >= task->threads)
        return FAIL(error, "its header and its definitions disagree on the streams");
    for (uint32_t i = scan->uses_extensions ? task->threads - streams : 1; i < task->threads; i++) {
        size_t stream = (size_t)task->first_stream + i;
        if (!scan->uses_extensions && !scan->marks[stream].device_stream)
            continue;
        struct stream_decoder decoder = {trace, input, task, scan->marks[stream].device_stream - 1,
                                         list};
        struct sort_reader reader;
        external_sort_open(&reader, &scan->sorted, stream, error);
        if (scan->uses_extensions)
            decode_extensions(&decoder, rank, &reader);
        else
            decode_extrae(&decoder, &reader);
        if (!external_sort_close(&reader))
            return false;
    }
    return true;
}

bool streams_decode(struct trace *trace, const struct decoder_input *input,
                    const struct paraver_task *tasks, struct error *error)
{
    if (!trace_has_devices(trace))
        return true;
    uint32_t *next_thread = trace_link_threads(trace);
    work_list list = {0};
    bool read = true;
    for (int32_t rank = 0; read && rank < (int32_t)trace->ranks.count; rank++)
        read = decode_rank(trace, input, rank, &tasks[rank], &list, error) &&
               (input->scan->uses_extensions ||
                find_launches(trace, rank, next_thread, &list, error)) &&
               work_store(trace, rank, &list, error);
    ARRAY_FREE(&list);
    free(next_thread);
    return read && work_settle(trace, error);
}
