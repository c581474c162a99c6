/* A walk is an analysis that looks at each thread, or each rank, by itself. It runs on --jobs
 * threads of every process, and its result does not depend on how many those are. */
#ifndef FORMATS_MODEL_WALK_H
#define FORMATS_MODEL_WALK_H

#include "formats/model/executor.h"

struct walk {
    const char *stage;  /* for the progress bar */
    bool by_rank;       /* only main threads are visited */
    bool is_local;      /* it stays in this process, so its input may hold pointers */
    unsigned most_jobs; /* or 0 for no limit */

    /* Makes the state of one job, which `finish` frees. Without it, the state is the input. */
    void *(*start)(const struct trace *trace, const void *input);
    /* Looks at one thread, and may put what it found into `sums`. */
    bool (*visit)(void *state, const struct trace *trace, const struct thread *thread,
                  byte_array *sums, struct error *error);
    /* Adds that to the result. It is called in the order of the ranks and of their threads, so
     * even sums that round come out the same. */
    void (*merge)(void *result, const struct thread *thread, const void *sums);
    /* What this puts into `sums` is merged too, with a thread of NULL. It is of all the threads
     * that the job happened to get, so it must be whole numbers. May be NULL. */
    void (*finish)(void *state, byte_array *sums);
};

/* `walk` must be a static constant, and `input` is `size` bytes without pointers. */
bool walk_run(const struct trace *trace, const struct walk *walk, const void *input, size_t size,
              void *result, struct error *error);

#endif
