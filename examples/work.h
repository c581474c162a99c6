/* What the examples share: work of a known length, and their arguments. */
#ifndef EXAMPLES_WORK_H
#define EXAMPLES_WORK_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Keeps the core busy for that long by the clock, so that the planted fault is the same on any
 * machine. With EXAMPLE_SLEEPS set it sleeps instead, for ranks that have no core of their own. */
static inline void work(double seconds)
{
    double until = MPI_Wtime() + seconds;
    if (getenv("EXAMPLE_SLEEPS")) {
        struct timespec length = {(time_t)seconds,
                                  (long)((seconds - (double)(time_t)seconds) * 1e9)};
        nanosleep(&length, NULL);
    }
    while (MPI_Wtime() < until)
        continue;
}

static inline double argument(int argc, char **argv, int index, double otherwise)
{
    return index < argc ? strtod(argv[index], NULL) : otherwise;
}

#endif
