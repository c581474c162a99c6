/* Estimates the time in which a thread turns numbers into text and back. That takes far longer than
 * the system calls, and is I/O too. formatting.c intercepts C's calls, and runtimes.c those of
 * gfortran and libstdc++.
 *
 * Two readings of the clock cost too much for so short a call. So the calls are only counted, a
 * sample of them is timed, and their time is added to the thread's next read or write. */
#ifndef TRACER_IO_FORMATTING_H
#define TRACER_IO_FORMATTING_H

#include "tracer/core/thread.h"

struct formatting {
    int32_t countdown; /* of calls, to the next that is timed */
    int64_t calls;     /* since the last read or write, plus `countdown` */
    uint32_t samples, transfers;
    double mean_ticks; /* of a call */

    /* Calls for whole arrays and namelists are all timed: the sum, and since when one is under way,
     * or 0. */
    uint64_t array_ticks, array_from_ticks;
};

extern _Thread_local struct formatting formatting __attribute__((tls_model("initial-exec")));

struct timed_call {
    uint64_t ticks; /* 0 if it is not timed */
    uint32_t transfers;
};

struct timed_call formatting_begin_timed(void);
void formatting_end_timed(struct timed_call call);

static inline struct timed_call formatting_begin(void)
{
    return UNLIKELY(--formatting.countdown < 0) ? formatting_begin_timed() : (struct timed_call){0};
}

static inline void formatting_end(struct timed_call call)
{
    if (UNLIKELY(call.ticks))
        formatting_end_timed(call);
}

/* Around a read or write of that size. The first gives the time in formatting since the last. */
uint64_t formatting_take_ticks(uint64_t bytes);

static inline void formatting_resume(void)
{
    if (formatting.array_from_ticks)
        formatting.array_from_ticks = clock_ticks();
}

void runtimes_intercept(void);

#endif
