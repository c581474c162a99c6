#include "formats/model/external_sort.h"

#include "common/progress.h"
#include "formats/model/block.h"

struct sort_source {
    const uint8_t *at; /* NULL until the run is opened */
    int64_t next_ns;
    uint32_t left;
    byte_array buffer;
};

bool external_sort_init(struct external_sort *spool, struct store *store, size_t lanes,
                        size_t staging_bytes, struct error *error)
{
    size_t affordable = staging_bytes / MAXIMUM(lanes, 1) / (2 * sizeof(struct sort_record));
    *spool = (struct external_sort){store, calloc(lanes + 1, sizeof *spool->lanes), lanes,
                                    CLAMP(affordable, 8, 1024)};
    return spool->lanes || FAIL_MEMORY(error);
}

void external_sort_free(struct external_sort *spool)
{
    for (size_t i = 0; spool->lanes && i < spool->lane_count; i++) {
        struct sort_lane *lane = &spool->lanes[i];
        for (size_t run = 0; run < lane->runs.count; run++)
            store_drop(spool->store, &lane->runs.items[run].chunk);
        ARRAY_FREE(&lane->runs);
        ARRAY_FREE(&lane->staged);
    }
    free(spool->lanes);
    spool->lanes = NULL;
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

/* Each record is followed by the time to the next. */
bool external_sort_seal(const struct external_sort *spool, struct sort_lane *lane,
                        struct error *error)
{
    size_t count = lane->staged.count;
    if (count == 0)
        return true;
    struct sort_record *records = lane->staged.items;
    uint8_t *data = malloc(count * (SORT_VALUES + 2) * sizeof(uint64_t) + BLOCK_PADDING),
            *at = data;
    if (!data || !ARRAY_RESERVE(&lane->runs, lane->runs.count + 1)) {
        free(data);
        return FAIL_MEMORY(error);
    }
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
    uint8_t *fitted = realloc(data, size);
    struct sort_run *run = &lane->runs.items[lane->runs.count++];
    *run = (struct sort_run){.first_ns = records[0].time_ns, .records = (uint32_t)count};
    lane->staged.count = 0;
    return store_adopt(spool->store, fitted ? fitted : data, size, &run->chunk, error);
}

void external_sort_open(struct sort_reader *reader, const struct external_sort *spool, size_t lane,
                        struct error *error)
{
    *reader = (struct sort_reader){
        .spool = spool, .lane = &spool->lanes[lane], .current = SIZE_MAX, .error = error};
    reader->failed = !external_sort_seal(spool, reader->lane, error);
    ARRAY_FREE(&reader->lane->staged);
    reader->sources = calloc(reader->lane->runs.count + 1, sizeof *reader->sources);
    bool room = reader->sources != NULL;
    for (size_t i = 0; room && i < reader->lane->runs.count; i++)
        room = heap_push(&reader->waiting, reader->lane->runs.items[i].first_ns, (int64_t)i);
    reader->failed = reader->failed || (!room && !FAIL_MEMORY(error));
}

static bool stays_first(const struct sort_reader *reader, const struct sort_source *source)
{
    const struct heap_item *rival = reader->waiting.items;
    return source->left &&
           (!reader->waiting.count || source->next_ns < rival->key ||
            (source->next_ns == rival->key && (int64_t)reader->current < rival->value));
}

static bool switch_runs(struct sort_reader *reader)
{
    struct sort_source *source =
        reader->current == SIZE_MAX ? NULL : &reader->sources[reader->current];
    if (source && source->left) {
        reader->failed = !heap_push(&reader->waiting, source->next_ns, (int64_t)reader->current) &&
                         !FAIL_MEMORY(reader->error);
    } else if (source) {
        ARRAY_FREE(&source->buffer);
        store_drop(reader->spool->store, &reader->lane->runs.items[reader->current].chunk);
    }
    reader->current = SIZE_MAX;
    if (reader->failed || !reader->waiting.count)
        return false;
    size_t next = (size_t)heap_pop(&reader->waiting).value;
    const struct sort_run *run = &reader->lane->runs.items[next];
    source = &reader->sources[next];
    if (!source->at) {
        source->at = store_view(reader->spool->store, &run->chunk, &source->buffer, reader->error);
        source->next_ns = run->first_ns;
        source->left = run->records;
        progress_add(run->records);
    }
    reader->failed = !source->at;
    reader->current = reader->failed ? SIZE_MAX : next;
    return !reader->failed;
}

bool external_sort_next(struct sort_reader *reader)
{
    if ((reader->current == SIZE_MAX || !stays_first(reader, &reader->sources[reader->current])) &&
        !switch_runs(reader))
        return false;
    struct sort_source *source = &reader->sources[reader->current];
    struct sort_record *record = &reader->record;
    const uint8_t *at = source->at;
    uint64_t head = number_get(&at);
    record->time_ns = source->next_ns;
    record->kind = (uint32_t)(head >> 3);
    record->count = head & 7;
    for (uint32_t i = 0; i < record->count; i++)
        record->values[i] = number_get(&at);
    source->next_ns += (int64_t)number_get(&at);
    source->at = at;
    source->left--;
    return true;
}

bool external_sort_close(struct sort_reader *reader)
{
    for (size_t i = 0; reader->sources && i < reader->lane->runs.count; i++)
        ARRAY_FREE(&reader->sources[i].buffer);
    free(reader->sources);
    ARRAY_FREE(&reader->waiting);
    return !reader->failed;
}
