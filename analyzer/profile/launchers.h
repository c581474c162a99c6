/* Finds what the host was doing when it launched each piece of a rank's work, by reading the rank's
 * threads alongside that work. */
#ifndef ANALYZER_PROFILE_LAUNCHERS_H
#define ANALYZER_PROFILE_LAUNCHERS_H

#include "analyzer/results/profile.h"

struct launching_thread;

struct launchers {
    const struct trace *trace;
    struct error *error;
    ARRAY(struct launching_thread) threads; /* by their index in the rank */
};

/* `next_threads` is from trace_link_threads. */
struct launchers launchers_open(const struct trace *trace, const uint32_t *next_threads,
                                int32_t rank, struct error *error);

/* Ask in the order of the launches. The answer is valid until the next question. */
struct launcher launchers_find(struct launchers *launchers, const struct device_work *work);

/* False, with the error set, if a thread could not be read. */
bool launchers_close(struct launchers *launchers);

/* A work_lister. */
bool launchers_list_work(const struct trace *trace, work_visitor *visit, void *context,
                         struct error *error);

#endif
