/* Prepares the lines that write.c writes for the streams of devices. As in Extrae's files, they are
 * further threads of their tasks. */
#ifndef FORMATS_PARAVER_STREAM_LINES_H
#define FORMATS_PARAVER_STREAM_LINES_H

#include "formats/model/external_sort.h"
#include "formats/model/trace.h"

/* The kinds of record in the writer's sort, whose times count from the trace's beginning. A place
 * is a rank << 32 | the index of a thread of its task. */
enum {
    LINE_MESSAGE,    /* sender's place, receiver's place, times of receiving, bytes, tag */
    LINE_WORK,       /* see work_record.h */
    LINE_WORK_BEGIN, /* place, kind, name, length, bytes: what Paraver shows of the work */
    LINE_WORK_END,   /* place, kind */
};

static inline uint64_t place_of(int32_t rank, uint32_t thread)
{
    return (uint64_t)rank << 32 | thread;
}

/* For each rank, how many threads its task has before the streams. The caller frees it. */
uint32_t *paraver_host_threads(const struct trace *trace);

static inline uint32_t paraver_streams_of(const struct trace *trace, size_t rank)
{
    return rank < trace->devices.ranks.count ? trace->devices.ranks.items[rank].streams : 0;
}

/* Adds the lines to stream 0 of the sort. `work_names` has a zero for each routine, and gets the
 * bit of each kind of work that has that name. */
bool stream_lines_add(const struct trace *trace, const uint32_t *host_threads,
                      const struct external_sort *lines, uint8_t *work_names, struct error *error);

#endif
