#include "formats/model/interval_log.h"

void interval_log_open(struct interval_log *log, struct trace *trace, struct error *error)
{
    /* A few logs must fit in one memory share, each with up to two chunks per thread in memory. */
    size_t affordable =
        trace_memory_share(trace) / 8 / sizeof(struct logged_interval) / trace->threads.count;
    *log = (struct interval_log){trace, allocate(trace->threads.count, sizeof *log->threads),
                                 CLAMP(affordable, 16, 4096), false, error};
}

bool interval_log_close(struct interval_log *log)
{
    for (size_t i = 0; i < log->trace->threads.count; i++) {
        struct thread_intervals *list = &log->threads[i];
        for (size_t chunk = 0; chunk < list->chunks.count; chunk++)
            store_drop(&log->trace->storage.store, &list->chunks.items[chunk]);
        ARRAY_FREE(&list->chunks);
        ARRAY_FREE(&list->open);
        ARRAY_FREE(&list->buffer);
    }
    free(log->threads);
    log->threads = NULL;
    return !log->failed;
}

static void note_failure(struct interval_log *log, const struct error *error)
{
    if (!atomic_exchange(&log->failed, true))
        *log->error = *error;
}

static void store_chunk(struct interval_log *log, struct thread_intervals *list)
{
    struct error error;
    size_t size = list->open.count * sizeof *list->open.items;
    uint8_t *data = allocated(malloc(size));
    ARRAY_EXTEND(&list->chunks, list->chunks.count + 1);
    memcpy(data, list->open.items, size);
    list->open.count = 0;
    if (!store_adopt(&log->trace->storage.store, data, size, ARRAY_LAST(&list->chunks), &error))
        note_failure(log, &error);
}

void interval_log_append(struct interval_log *log, size_t thread, struct logged_interval entry)
{
    struct thread_intervals *list = &log->threads[thread];
    if (!log->failed) {
        ARRAY_PUSH(&list->open, entry);
        if (list->open.count == log->chunk_entries)
            store_chunk(log, list);
    }
    list->count++;
}

const struct logged_interval *interval_log_find(struct interval_log *log, size_t thread,
                                                size_t number)
{
    struct thread_intervals *list = &log->threads[thread];
    if (number >= list->count || log->failed)
        return NULL;
    size_t chunk = number / log->chunk_entries;
    if (chunk == list->chunks.count)
        return &list->open.items[number % log->chunk_entries];
    struct error error;
    list->view = (const void *)store_view(&log->trace->storage.store, &list->chunks.items[chunk],
                                          &list->buffer, &error);
    if (!list->view) {
        note_failure(log, &error);
        return NULL;
    }
    list->first_viewed = chunk * log->chunk_entries;
    return &list->view[number - list->first_viewed];
}
