/* A test program is a set of scenarios, and its first argument names the one to run. What a
 * scenario prints must not depend on timing. */
#ifndef TESTS_MPI_PROGRAMS_SCENARIO_H
#define TESTS_MPI_PROGRAMS_SCENARIO_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }

struct scenario {
    const char *name;
    void (*run)(void);
};

static int rank, ranks, next, previous;
static char **words; /* the program's arguments */

static inline void show(const char *what, long value)
{
    printf("rank %d: %s %ld\n", rank, what, value);
    fflush(stdout);
}

static inline void spin(double seconds)
{
    for (double until = MPI_Wtime() + seconds; MPI_Wtime() < until;)
        continue;
}

static inline int ring(MPI_Comm comm, int value)
{
    int own, size, got = -1;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &size);
    MPI_Sendrecv(&value, 1, MPI_INT, (own + 1) % size, 0, &got, 1, MPI_INT, (own + size - 1) % size,
                 0, comm, MPI_STATUS_IGNORE);
    return got;
}

/* The list ends with an empty entry. */
static inline int run_scenario(int argc, char **argv, int threading, const struct scenario *list)
{
    int provided;
    MPI_Init_thread(&argc, &argv, threading, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    words = argv;
    while (list->name && strcmp(list->name, argv[1]) != 0)
        list++;
    if (!list->name || provided < threading)
        return MPI_Abort(WORLD, 99);
    list->run();
    return MPI_Finalize();
}

#endif
