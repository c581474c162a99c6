/* Work of a given CPU time, whose number of samples does not depend on how busy the machine is. */
#ifndef TESTS_MPI_PROGRAMS_CPU_H
#define TESTS_MPI_PROGRAMS_CPU_H

#include <time.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

static inline double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* A macro, so that the time is in the function that says it. */
#define WORK(ms)                                                                                   \
    for (double until_ms = cpu_ms() + (ms); cpu_ms() < until_ms;)                                  \
        for (volatile int turn = 0; turn < 100000; turn = turn + 1)                                \
    continue

#endif
