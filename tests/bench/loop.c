/* loop STEPS [finalize]: four cheap MPI calls a step. Prints the nanoseconds per call, or the
 * milliseconds in MPI_Finalize. -DCALLERS=N puts N more frames on the stack. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#ifndef CALLERS
#define CALLERS 0
#endif

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static int run(int argc, char **argv, int callers)
{
    if (callers > 0) {
        volatile int status = run(argc, argv, callers - 1);
        return status;
    }
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long steps = strtol(argv[1], NULL, 10);
    double in = 0, out = 1, sum = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Allreduce(&in, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    double call_ns = (MPI_Wtime() - start) * 1e9 / 4 / (double)steps, before_ms = clock_ms();
    MPI_Finalize();
    if (rank == 0)
        printf("%.2f\n", argc > 2 ? clock_ms() - before_ms : call_ns);
    return 0;
}

int main(int argc, char **argv)
{
    return run(argc, argv, CALLERS);
}
