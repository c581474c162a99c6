/* Sorts more records by time than fit in memory, to read or write a format that orders events
 * differently from the model. Each record is added to one of several independent streams, which
 * then gives its records back sorted, those with equal times in the order in which they were added.
 * It is a merge sort, and quickest when the records are nearly in order already. */
#ifndef FORMATS_MODEL_EXTERNAL_SORT_H
#define FORMATS_MODEL_EXTERNAL_SORT_H

#include "common/heap.h"
#include "formats/model/store.h"

enum { SORT_VALUES = 6 };

/* The time and the values are below 2^56. */
struct sort_record {
    int64_t time_ns;
    uint32_t kind, count; /* the caller's own tag, and how many values are used */
    uint64_t values[SORT_VALUES];
};

/* A sorted and encoded batch of records. */
struct sort_run {
    struct chunk chunk;
    int64_t first_ns;
    uint32_t records;
};

struct sort_stream {
    ARRAY(struct sort_record) unsorted;
    ARRAY(struct sort_run) runs;
};

struct external_sort {
    struct store *store;
    struct sort_stream *streams;
    size_t stream_count, run_records;
};

/* `buffer_bytes` is the memory for the records of all streams that are not yet in a run. */
void external_sort_init(struct external_sort *sort, struct store *store, size_t streams,
                        size_t buffer_bytes);
void external_sort_free(struct external_sort *sort);

/* For external_sort_add alone: makes a run of the stream's unsorted records. */
bool external_sort_end_run(const struct external_sort *sort, struct sort_stream *stream,
                           struct error *error);

/* Appends a record to stream number `index`, for the caller to fill. NULL if the temporary file
 * cannot be written. */
static inline struct sort_record *external_sort_add(const struct external_sort *sort, size_t index,
                                                    struct error *error)
{
    struct sort_stream *stream = &sort->streams[index];
    if (stream->unsorted.count == sort->run_records && !external_sort_end_run(sort, stream, error))
        return NULL;
    ARRAY_RESERVE(&stream->unsorted, stream->unsorted.count + 1);
    return &stream->unsorted.items[stream->unsorted.count++];
}

struct run_reader;

/* Merges the runs of one stream, and frees each when it is used up, so a stream can be read only
 * once. Different streams can be read by different threads at once. */
struct sort_reader {
    const struct external_sort *sort;
    struct sort_stream *stream;
    struct run_reader *run_readers; /* one per run */
    heap waiting;                   /* runs by the time of their next record */
    size_t current;                 /* the run that gave the last record, or SIZE_MAX */
    struct sort_record record;
    bool failed;
    struct error *error;
};

void external_sort_open(struct sort_reader *reader, const struct external_sort *sort, size_t stream,
                        struct error *error);
bool external_sort_next(struct sort_reader *reader);

/* False if the reading failed. */
bool external_sort_close(struct sort_reader *reader);

#endif
