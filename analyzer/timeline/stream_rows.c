#include "analyzer/timeline/stream_rows.h"

#include "common/text.h"

struct row_cursor row_cursor_open(const struct making *making, int32_t rank, struct error *error)
{
    struct row_cursor cursor = {work_cursor_open(making->trace, rank, error), .making = making};
    ARRAY_EXTEND(&cursor.streams, making->trace->devices.ranks.items[rank].streams);
    return cursor;
}

static uint32_t take_level(struct stream_levels *levels, struct interval time)
{
    while (levels->busy.count && levels->busy.items[0].key <= time.from_ns)
        heap_push(&levels->vacant, heap_pop(&levels->busy).value, 0);
    int64_t level =
        levels->vacant.count ? heap_pop(&levels->vacant).key : (int64_t)levels->busy.count;
    heap_push(&levels->busy, time.to_ns, level);
    return (uint32_t)level;
}

bool row_cursor_next(struct row_cursor *cursor)
{
    const struct making *making = cursor->making;
    const struct device_work *work = &cursor->source.work;
    struct interval span = interval_shifted(making->timeline->span, making->trace->span.from_ns);
    do {
        if (!work_next_started(&cursor->source) || work->time.from_ns > span.to_ns)
            return false;
    } while (work->time.to_ns < span.from_ns);
    uint32_t index = making->trace->devices.streams.items[work->stream].index;
    cursor->level = take_level(&cursor->streams.items[index], work->time);
    uint64_t known = map_get(&making->stream_rows, work->stream, cursor->level);
    cursor->row = known ? (uint32_t)known - 1 : NO_ID;
    return true;
}

bool row_cursor_close(struct row_cursor *cursor)
{
    FOR_EACH (struct stream_levels, levels, &cursor->streams) {
        ARRAY_FREE(&levels->busy);
        ARRAY_FREE(&levels->vacant);
    }
    ARRAY_FREE(&cursor->streams);
    return work_cursor_close(&cursor->source);
}

struct used_level {
    const struct device_stream *stream;
    uint32_t level;
    int64_t busy_ns;
};

static int by_place(const void *left, const void *right)
{
    const struct used_level *a = left, *b = right;
    return a->stream->device != b->stream->device ? COMPARE(a->stream->device, b->stream->device)
           : a->stream != b->stream               ? COMPARE(a->stream->index, b->stream->index)
                                                  : COMPARE(a->level, b->level);
}

static int by_busy_time(const void *left, const void *right)
{
    const struct used_level *a = left, *b = right;
    return a->busy_ns != b->busy_ns ? COMPARE(b->busy_ns, a->busy_ns) : by_place(left, right);
}

static void add_row(struct making *making, const struct used_level *used)
{
    const struct trace *trace = making->trace;
    struct timeline *timeline = making->timeline;
    const struct device_stream *stream = used->stream;
    const char *name = trace_text(trace, stream->name), *model = trace_text(trace, stream->model),
               *device = trace_text(trace, stream->device_name);
    char *number = text_format("stream %u", stream->index),
         *whole = text_format("%s%s%s", device, *device && *model ? ", " : "", model);
    ARRAY_PUSH(&timeline->rows,
               (struct timeline_row){
                   stream->rank, .stream = names_add(&timeline->texts, *name ? name : number),
                   .device = names_add(&timeline->texts, whole), .level = used->level});
    map_put(&making->stream_rows, (uint64_t)(stream - trace->devices.streams.items), used->level,
            timeline->rows.count);
    free(number);
    free(whole);
}

bool stream_rows_add(struct making *making, int32_t rank, size_t most, struct error *error)
{
    ARRAY(struct used_level) levels = {0};
    struct map index = {0};
    struct row_cursor cursor = row_cursor_open(making, rank, error);
    while (row_cursor_next(&cursor)) {
        const struct device_work *work = &cursor.source.work;
        struct map_entry *known = map_place(&index, work->stream, cursor.level);
        if (!known->value)
            map_fill(&index, known, levels.count + 1);
        ARRAY_EXTEND(&levels, known->value);
        struct used_level *used = &levels.items[known->value - 1];
        *used = (struct used_level){&making->trace->devices.streams.items[work->stream],
                                    cursor.level, used->busy_ns + interval_ns(work->time)};
    }
    ARRAY_SORT(&levels, by_busy_time);
    making->timeline->streams_left_out += levels.count - MINIMUM(levels.count, most);
    levels.count = MINIMUM(levels.count, most);
    ARRAY_SORT(&levels, by_place);
    FOR_EACH (const struct used_level, used, &levels)
        add_row(making, used);
    ARRAY_FREE(&levels);
    map_free(&index);
    return row_cursor_close(&cursor);
}
