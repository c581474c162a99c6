/* A list of time intervals for each thread of a trace. The lists are kept in the trace's store, so
 * they may be larger than --memory. Entries are appended, and then read by number; reading
 * neighbouring entries is quick, forwards or backwards. */
#ifndef FORMATS_MODEL_INTERVAL_LOG_H
#define FORMATS_MODEL_INTERVAL_LOG_H

#include "formats/model/trace.h"

#include <stdatomic.h>

struct logged_interval {
    struct interval time;
    uint64_t value; /* its meaning is the caller's */
};

struct thread_intervals {
    ARRAY(struct logged_interval) open; /* the last entries, which do not fill a chunk yet */
    ARRAY(struct chunk) chunks;
    size_t count;
    const struct logged_interval *view; /* the entries of the chunk that was read last */
    size_t first_viewed;                /* the number of its first entry */
    byte_array buffer;
};

/* If the temporary file fails, `failed` and the error are set, and later calls do nothing. The
 * lists of different threads may be used at the same time. */
struct interval_log {
    struct trace *trace;
    struct thread_intervals *threads;
    size_t chunk_entries;
    atomic_bool failed;
    struct error *error;
};

/* interval_log_close is false if anything failed in between. */
void interval_log_open(struct interval_log *log, struct trace *trace, struct error *error);
bool interval_log_close(struct interval_log *log);

void interval_log_append(struct interval_log *log, size_t thread, struct logged_interval entry);

/* For interval_log_at alone. */
const struct logged_interval *interval_log_find(struct interval_log *log, size_t thread,
                                                size_t number);

/* NULL if there is no such entry. Valid until that thread's list is next used. */
static inline const struct logged_interval *interval_log_at(struct interval_log *log, size_t thread,
                                                            size_t number)
{
    const struct thread_intervals *list = &log->threads[thread];
    return list->view && number - list->first_viewed < log->chunk_entries
               ? &list->view[number - list->first_viewed]
               : interval_log_find(log, thread, number);
}

#endif
