#include "formats/model/interval_log.h"

bool interval_log_open(struct interval_log *ledger, struct trace *trace, struct error *error)
{
    /* A few ledgers share one share, each with an open chunk and a buffer per lane. */
    size_t affordable =
        trace_memory_share(trace) / 8 / sizeof(struct logged_interval) / trace->threads.count;
    *ledger = (struct interval_log){trace, calloc(trace->threads.count, sizeof *ledger->lanes),
                                    CLAMP(affordable, 16, 4096), false, error};
    ledger->failed = !ledger->lanes;
    return ledger->lanes || FAIL_MEMORY(error);
}

bool interval_log_close(struct interval_log *ledger)
{
    for (size_t i = 0; ledger->lanes && i < ledger->trace->threads.count; i++) {
        struct interval_log_lane *lane = &ledger->lanes[i];
        for (size_t chunk = 0; chunk < lane->chunks.count; chunk++)
            store_drop(&ledger->trace->storage.store, &lane->chunks.items[chunk]);
        ARRAY_FREE(&lane->chunks);
        ARRAY_FREE(&lane->open);
        ARRAY_FREE(&lane->buffer);
    }
    free(ledger->lanes);
    ledger->lanes = NULL;
    return !ledger->failed;
}

static bool seal(const struct interval_log *ledger, struct interval_log_lane *lane)
{
    size_t size = lane->open.count * sizeof *lane->open.items;
    uint8_t *data = ARRAY_RESERVE(&lane->chunks, lane->chunks.count + 1) ? malloc(size) : NULL;
    if (!data)
        return FAIL_MEMORY(ledger->error);
    memcpy(data, lane->open.items, size);
    lane->open.count = 0;
    if (!store_adopt(&ledger->trace->storage.store, data, size,
                     &lane->chunks.items[lane->chunks.count], ledger->error))
        return false;
    lane->chunks.count++;
    return true;
}

void interval_log_append(struct interval_log *ledger, size_t index, struct logged_interval entry)
{
    struct interval_log_lane *lane = &ledger->lanes[index];
    ledger->failed = ledger->failed ||
                     !(ARRAY_PUSH(&lane->open, entry) || FAIL_MEMORY(ledger->error)) ||
                     (lane->open.count == ledger->chunk_entries && !seal(ledger, lane));
    lane->count++;
}

const struct logged_interval *interval_log_at(struct interval_log *ledger, size_t index,
                                              size_t number)
{
    struct interval_log_lane *lane = &ledger->lanes[index];
    if (number >= lane->count || ledger->failed)
        return NULL;
    size_t chunk = number / ledger->chunk_entries;
    if (chunk == lane->chunks.count)
        return &lane->open.items[number % ledger->chunk_entries];
    if (lane->viewed != chunk + 1) {
        lane->view =
            (const void *)store_view(&ledger->trace->storage.store, &lane->chunks.items[chunk],
                                     &lane->buffer, ledger->error);
        lane->viewed = chunk + 1;
        ledger->failed = !lane->view;
    }
    return lane->view ? &lane->view[number % ledger->chunk_entries] : NULL;
}
