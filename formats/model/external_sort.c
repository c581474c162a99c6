#include "formats/model/external_sort.h"

#include "common/progress.h"
#include "formats/model/block.h"

struct run_reader {
    const uint8_t *at; /* NULL until the run is opened */
    int64_t next_ns;
    uint32_t left;
    byte_array buffer;
};

void external_sort_init(struct external_sort *sort, struct store *store, size_t streams,
                        size_t buffer_bytes)
{
    size_t affordable = buffer_bytes / MAXIMUM(streams, 1) / (2 * sizeof(struct sort_record));
    *sort = (struct external_sort){store, allocate(streams, sizeof *sort->streams), streams,
                                   CLAMP(affordable, 8, 1024)};
}

void external_sort_free(struct external_sort *sort)
{
    for (size_t i = 0; sort->streams && i < sort->stream_count; i++) {
        struct sort_stream *stream = &sort->streams[i];
        for (size_t run = 0; run < stream->runs.count; run++)
            store_drop(sort->store, &stream->runs.items[run].chunk);
        ARRAY_FREE(&stream->runs);
        ARRAY_FREE(&stream->unsorted);
    }
    free(sort->streams);
    sort->streams = NULL;
}

static void sort_stably(struct sort_record *records, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (records[i - 1].time_ns <= records[i].time_ns)
            continue;
        struct sort_record moved = records[i];
        size_t j = i;
        for (; j > 0 && records[j - 1].time_ns > moved.time_ns; j--)
            records[j] = records[j - 1];
        records[j] = moved;
    }
}

/* A record is encoded as its kind and count, its values, and the time from it to the next one. */
bool external_sort_end_run(const struct external_sort *sort, struct sort_stream *stream,
                           struct error *error)
{
    size_t count = stream->unsorted.count;
    if (count == 0)
        return true;
    struct sort_record *records = stream->unsorted.items;
    uint8_t *data = allocated(malloc(count * (SORT_VALUES + 2) * sizeof(uint64_t) + BLOCK_PADDING)),
            *at = data;
    sort_stably(records, count);
    for (size_t i = 0; i < count; i++) {
        at = number_put(at, (uint64_t)records[i].kind << 3 | records[i].count);
        for (uint32_t value = 0; value < records[i].count; value++)
            at = number_put(at, records[i].values[value]);
        at = number_put(at, i + 1 < count ? (uint64_t)(records[i + 1].time_ns - records[i].time_ns)
                                          : 0);
    }
    memset(at, 0, BLOCK_PADDING);
    size_t size = (size_t)(at - data) + BLOCK_PADDING;
    ARRAY_PUSH(&stream->runs,
               (struct sort_run){.first_ns = records[0].time_ns, .records = (uint32_t)count});
    stream->unsorted.count = 0;
    return store_adopt(sort->store, allocated(realloc(data, size)), size,
                       &ARRAY_LAST(&stream->runs)->chunk, error);
}

void external_sort_open(struct sort_reader *reader, const struct external_sort *sort, size_t stream,
                        struct error *error)
{
    *reader = (struct sort_reader){
        .sort = sort, .stream = &sort->streams[stream], .current = SIZE_MAX, .error = error};
    reader->failed = !external_sort_end_run(sort, reader->stream, error);
    ARRAY_FREE(&reader->stream->unsorted);
    reader->run_readers = allocate(reader->stream->runs.count, sizeof *reader->run_readers);
    for (size_t i = 0; i < reader->stream->runs.count; i++)
        heap_push(&reader->waiting, reader->stream->runs.items[i].first_ns, (int64_t)i);
}

/* Whether the current run also has the next record, which saves a trip through the heap. */
static bool stays_first(const struct sort_reader *reader, const struct run_reader *run_reader)
{
    const struct heap_item *other = reader->waiting.items;
    return run_reader->left &&
           (!reader->waiting.count || run_reader->next_ns < other->key ||
            (run_reader->next_ns == other->key && (int64_t)reader->current < other->value));
}

static bool switch_runs(struct sort_reader *reader)
{
    struct run_reader *run_reader =
        reader->current == SIZE_MAX ? NULL : &reader->run_readers[reader->current];
    if (run_reader && run_reader->left) {
        heap_push(&reader->waiting, run_reader->next_ns, (int64_t)reader->current);
    } else if (run_reader) {
        ARRAY_FREE(&run_reader->buffer);
        store_drop(reader->sort->store, &reader->stream->runs.items[reader->current].chunk);
    }
    reader->current = SIZE_MAX;
    if (reader->failed || !reader->waiting.count)
        return false;
    size_t next = (size_t)heap_pop(&reader->waiting).value;
    const struct sort_run *run = &reader->stream->runs.items[next];
    run_reader = &reader->run_readers[next];
    if (!run_reader->at) {
        run_reader->at =
            store_view(reader->sort->store, &run->chunk, &run_reader->buffer, reader->error);
        run_reader->next_ns = run->first_ns;
        run_reader->left = run->records;
        progress_add(run->records);
    }
    reader->failed = !run_reader->at;
    reader->current = reader->failed ? SIZE_MAX : next;
    return !reader->failed;
}

bool external_sort_next(struct sort_reader *reader)
{
    if ((reader->current == SIZE_MAX ||
         !stays_first(reader, &reader->run_readers[reader->current])) &&
        !switch_runs(reader))
        return false;
    struct run_reader *run_reader = &reader->run_readers[reader->current];
    struct sort_record *record = &reader->record;
    const uint8_t *at = run_reader->at;
    uint64_t head = number_get(&at);
    record->time_ns = run_reader->next_ns;
    record->kind = (uint32_t)(head >> 3);
    record->count = head & 7;
    for (uint32_t i = 0; i < record->count; i++)
        record->values[i] = number_get(&at);
    run_reader->next_ns += (int64_t)number_get(&at);
    run_reader->at = at;
    run_reader->left--;
    return true;
}

bool external_sort_close(struct sort_reader *reader)
{
    for (size_t i = 0; reader->run_readers && i < reader->stream->runs.count; i++)
        ARRAY_FREE(&reader->run_readers[i].buffer);
    free(reader->run_readers);
    ARRAY_FREE(&reader->waiting);
    return !reader->failed;
}
