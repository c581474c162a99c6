/* distinct CALLS: exchanges that no recorder has seen lately, as each has a new tag. Prints the
 * nanoseconds per call. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    enum { TAGS = 32768 }; /* as many as every MPI library must have */
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long calls = strtol(argv[1], NULL, 10);
    double in = 0, out = 1;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (long call = 0; call < calls; call++)
        MPI_Sendrecv(&out, 1, MPI_DOUBLE, (rank + 1) % ranks, (int)(call % TAGS), &in, 1,
                     MPI_DOUBLE, (rank + ranks - 1) % ranks, (int)(call % TAGS), MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    if (rank == 0)
        printf("%.2f\n", (MPI_Wtime() - start) * 1e9 / (double)calls);
    MPI_Finalize();
    return 0;
}
