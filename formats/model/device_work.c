/* A block of work is a run of numbers (definitions_codec.h), eight or nine for each item: see
 * put_work. Packs store blocks as they are. */
#include "formats/model/device_work.h"

#include "formats/model/number.h"
#include "formats/model/partition.h"

#define BLOCK_BYTES 16384U
#define ANY_TIME_NS (2 * (uint64_t)MAX_TIME_NS + 1) /* a limit for the distance of two times */

/* `order_ns` is that of the item before it in the block, or -MAX_TIME_NS for the first. */
static void put_work(byte_array *out, const struct device_work *work, int64_t order_ns)
{
    bool has_launch = work->launch_ns != NO_TIME;
    codec_put(out, 2 * work->kind + has_launch);
    codec_put(out, (uint64_t)(work_order_ns(work) - order_ns));
    if (has_launch)
        codec_put(out, number_of_signed(work->time.from_ns - work->launch_ns));
    codec_put(out, (uint64_t)(work->time.to_ns - work->time.from_ns));
    codec_put(out, work->stream);
    codec_put(out, work->name);
    codec_put(out, work->site);
    codec_put(out, work->thread);
    codec_put(out, work->bytes);
}

/* Moves a time on by that much, and fails if that leaves the range of times. */
static int64_t later_by(struct codec_in *in, int64_t time_ns, uint64_t length_ns)
{
    in->failed |= length_ns > (uint64_t)(MAX_TIME_NS - time_ns);
    return in->failed ? time_ns : time_ns + (int64_t)length_ns;
}

static bool get_work(struct codec_in *in, const struct trace *trace, int64_t *order_ns,
                     struct device_work *work)
{
    uint64_t head = codec_get(in, 2 * (uint64_t)WORK_KINDS);
    *order_ns = later_by(in, *order_ns, codec_get(in, ANY_TIME_NS));
    int64_t queued_ns = head % 2 ? number_to_signed(codec_get(in, 2 * ANY_TIME_NS)) : 0;
    work->kind = (uint32_t)(head / 2);
    work->launch_ns =
        head % 2 ? later_by(in, *order_ns, (uint64_t)MAXIMUM(-queued_ns, 0)) : NO_TIME;
    work->time.from_ns = later_by(in, *order_ns, (uint64_t)MAXIMUM(queued_ns, 0));
    work->time.to_ns = later_by(in, work->time.from_ns, codec_get(in, ANY_TIME_NS));
    work->stream = (uint32_t)codec_get(in, trace->devices.streams.count);
    work->name = (uint32_t)codec_get(in, trace->routines.count);
    work->site = (uint32_t)codec_get(in, trace->tree.sites.count);
    work->thread = (uint32_t)codec_get(in, MAX_THREADS);
    work->bytes = codec_get(in, UINT64_MAX);
    return !in->failed;
}

static void count_work(struct stored_work *stored, const struct device_work *work)
{
    bool is_first = stored->count++ == 0;
    stored->launched += work->launch_ns != NO_TIME;
    stored->kernels += work->kind == WORK_KERNEL;
    stored->by_other_threads += work->thread > 0;
    /* The majority vote of Boyer and Moore. */
    stored->launcher = stored->launchers_lead ? stored->launcher : work->thread;
    stored->launchers_lead += work->thread == stored->launcher ? 1 : UINT64_MAX;
    stored->begin_ns = is_first ? work_order_ns(work) : stored->begin_ns;
    stored->end_ns = is_first ? work->time.to_ns : MAXIMUM(stored->end_ns, work->time.to_ns);
    stored->first_start_ns =
        is_first ? work->time.from_ns : MINIMUM(stored->first_start_ns, work->time.from_ns);
    stored->last_order_ns = work_order_ns(work);
}

static bool keep_block(struct trace *trace, struct stored_work *stored, uint8_t *data, size_t size,
                       struct error *error)
{
    ARRAY_EXTEND(&stored->blocks, stored->blocks.count + 1);
    return store_adopt(&trace->storage.store, data, size, ARRAY_LAST(&stored->blocks), error);
}

bool work_adopt_block(struct trace *trace, int32_t rank, uint8_t *data, size_t size,
                      struct error *error)
{
    struct stored_work *stored = &trace->devices.ranks.items[rank];
    struct codec_in in = {data, data + size, size == 0};
    struct device_work work;
    for (int64_t order_ns = -MAX_TIME_NS;
         in.at < in.end && get_work(&in, trace, &order_ns, &work);) {
        in.failed |= trace->devices.streams.items[work.stream].rank != rank ||
                     (stored->count && order_ns < stored->last_order_ns);
        count_work(stored, &work);
    }
    if (!in.failed)
        return keep_block(trace, stored, data, size, error);
    free(data);
    return FAIL(error, "it is damaged: the device work of rank %d makes no sense", rank);
}

void work_clear(struct trace *trace, int32_t rank)
{
    struct stored_work *stored = &trace->devices.ranks.items[rank];
    FOR_EACH (struct chunk, block, &stored->blocks)
        store_drop(&trace->storage.store, block);
    ARRAY_FREE(&stored->blocks);
    *stored = (struct stored_work){.streams = stored->streams, .loss = stored->loss};
}

bool work_list_add(struct trace *trace, work_list *list, const struct device_work *work)
{
    if (list->count < 2 * trace_memory_share(trace) / sizeof *work)
        return ARRAY_PUSH(list, *work);
    trace->devices.ranks.items[trace->devices.streams.items[work->stream].rank].loss =
        WORK_TOO_LARGE;
    return false;
}

/* The order is complete, so that a trace is stored the same whichever format it came from. */
static int by_launch(const void *left, const void *right)
{
    const struct device_work *a = left, *b = right;
    return work_order_ns(a) != work_order_ns(b) ? COMPARE(work_order_ns(a), work_order_ns(b))
           : a->time.from_ns != b->time.from_ns ? COMPARE(a->time.from_ns, b->time.from_ns)
           : a->time.to_ns != b->time.to_ns     ? COMPARE(a->time.to_ns, b->time.to_ns)
           : a->stream != b->stream             ? COMPARE(a->stream, b->stream)
                                                : COMPARE(a->name, b->name);
}

static void bring_in_range(struct device_work *work)
{
    if (work->launch_ns != NO_TIME)
        work->launch_ns = CLAMP(work->launch_ns, -MAX_TIME_NS, MAX_TIME_NS);
    work->time.from_ns = CLAMP(work->time.from_ns, -MAX_TIME_NS, MAX_TIME_NS);
    work->time.to_ns = CLAMP(work->time.to_ns, work->time.from_ns, MAX_TIME_NS);
    work->bytes = MINIMUM(work->bytes, (uint64_t)INT64_MAX);
    work->thread = MINIMUM(work->thread, MAX_THREADS - 1);
}

bool work_store(struct trace *trace, int32_t rank, work_list *list, struct error *error)
{
    if (!trace_has_devices(trace))
        return true;
    struct stored_work *stored = &trace->devices.ranks.items[rank];
    work_clear(trace, rank);
    FOR_EACH (struct device_work, work, list)
        bring_in_range(work);
    ARRAY_SORT(list, by_launch);
    bool kept = true;
    for (size_t i = 0; kept && i < list->count;) {
        byte_array block = {0};
        for (; i < list->count && block.count < BLOCK_BYTES; i++) {
            put_work(&block, &list->items[i], block.count ? stored->last_order_ns : -MAX_TIME_NS);
            count_work(stored, &list->items[i]);
        }
        kept = keep_block(trace, stored, allocated(realloc(block.items, block.count)), block.count,
                          error);
    }
    list->count = 0;
    return kept;
}

bool work_settle(struct trace *trace, struct error *error)
{
    if (!trace_has_devices(trace))
        return true;
    if (!partition_share_work(trace, error))
        return false;
    for (size_t rank = 0; rank < trace->devices.ranks.count; rank++) {
        const struct stored_work *stored = &trace->devices.ranks.items[rank];
        if (stored->loss != WORK_WHOLE) {
            TRACE_DAMAGE(trace, "the devices are left out: the streams of rank %zu %s", rank,
                         stored->loss == WORK_TOO_LARGE ? "have more kernels than --memory allows"
                                                        : "are missing or damaged");
            devices_clear(trace);
        }
    }
    trace_span_work(trace);
    return true;
}

bool work_load(const struct trace *trace, int32_t rank, work_list *list, struct error *error)
{
    struct work_cursor cursor = work_cursor_open(trace, rank, error);
    while (work_next_launched(&cursor))
        ARRAY_PUSH(list, cursor.work);
    return work_cursor_close(&cursor);
}

bool work_change_all(struct trace *trace, work_changer *change, void *context, struct error *error)
{
    work_list list = {0};
    bool changed = true;
    for (int32_t rank = 0; changed && rank < (int32_t)trace->devices.ranks.count; rank++) {
        struct work_cursor cursor = work_cursor_open(trace, rank, error);
        while (work_next_launched(&cursor))
            if (change(context, rank, &cursor.work))
                ARRAY_PUSH(&list, cursor.work);
        changed = work_cursor_close(&cursor) && work_store(trace, rank, &list, error);
    }
    ARRAY_FREE(&list);
    return changed;
}

struct work_cursor work_cursor_open(const struct trace *trace, int32_t rank, struct error *error)
{
    return (struct work_cursor){.trace = trace, .rank = rank, .error = error};
}

bool work_next_launched(struct work_cursor *cursor)
{
    const struct trace *trace = cursor->trace;
    if (cursor->in.at == cursor->in.end) {
        size_t size;
        if (cursor->failed || !trace_has_devices(trace) ||
            cursor->next_block == work_block_count(trace, cursor->rank))
            return false;
        const uint8_t *block = work_block(trace, cursor->rank, cursor->next_block++,
                                          &cursor->buffer, &size, cursor->error);
        cursor->failed = !block;
        if (!block)
            return false;
        cursor->in = (struct codec_in){block, block + size, false};
        cursor->order_ns = -MAX_TIME_NS;
    }
    return get_work(&cursor->in, trace, &cursor->order_ns, &cursor->work);
}

/* Nothing starts before its time of order, so the earliest that is queued comes next once the
 * reading has passed its start. */
bool work_next_started(struct work_cursor *cursor)
{
    while ((!cursor->by_start.count || cursor->by_start.items[0].key > cursor->order_ns) &&
           work_next_launched(cursor)) {
        size_t place = cursor->vacant.count ? cursor->vacant.items[--cursor->vacant.count]
                                            : cursor->queued.count;
        ARRAY_EXTEND(&cursor->queued, place + 1);
        cursor->queued.items[place] = cursor->work;
        heap_push(&cursor->by_start, cursor->work.time.from_ns, (int64_t)place);
    }
    if (cursor->failed || !cursor->by_start.count)
        return false;
    uint32_t place = (uint32_t)heap_pop(&cursor->by_start).value;
    cursor->work = cursor->queued.items[place];
    ARRAY_PUSH(&cursor->vacant, place);
    return true;
}

bool work_cursor_close(struct work_cursor *cursor)
{
    ARRAY_FREE(&cursor->buffer);
    ARRAY_FREE(&cursor->queued);
    ARRAY_FREE(&cursor->vacant);
    ARRAY_FREE(&cursor->by_start);
    return !cursor->failed;
}
