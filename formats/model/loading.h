/* Reads the threads of a trace in parallel, for any format. Damage is reported in the order of the
 * threads, so that the warnings do not depend on the number of jobs. */
#ifndef FORMATS_MODEL_LOADING_H
#define FORMATS_MODEL_LOADING_H

#include "formats/model/builder.h"

/* What a format's thread_reader is given to read one thread. It calls thread_load_begin at the
 * first event, passes the events to `builder`, and sets `end_ns`. */
struct thread_load {
    struct trace *trace;
    struct thread *thread;
    size_t index;    /* of the thread in the trace */
    unsigned worker; /* as in parallel_task */
    bool alone;      /* the rank has no other thread */
    bool begun;
    struct builder builder;
    int64_t end_ns;
    const uint64_t *end_counters; /* of the last burst, or NULL */
    bool cut;                     /* its last events are missing */
    struct error damage;          /* the first thing found wrong, naming the file; else empty */
    struct error *error;
};

typedef bool thread_reader(void *context, struct thread_load *load);

static inline void thread_load_begin(struct thread_load *load, int64_t time_ns)
{
    builder_init(&load->builder, load->trace, load->thread, time_ns, load->alone);
    load->begun = true;
    load->end_ns = time_ns;
}

#define THREAD_DAMAGE(load, ...)                                                                   \
    ((load)->damage.text[0] ? (void)0 : error_set(&(load)->damage, __VA_ARGS__))

/* Calls `read` for each thread that this process owns (partition.h), on `jobs` threads, and then
 * sets the trace's span. What `end_counters` points to must still be valid after `read` returns. */
bool load_threads(struct trace *trace, unsigned jobs, thread_reader *read, void *context,
                  struct error *error);

#endif
