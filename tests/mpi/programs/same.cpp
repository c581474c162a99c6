// The program that same.F90 and same.py are too. It is C and C++ at once.
#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <mpi.h>
#include <poptrace.h>
#include <stdio.h>

int main(void)
{
    int rank, got, sum;
    MPI_Request requests[2];
    MPI_Comm copy;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int step = 0; step < 3; step++) {
        poptrace_begin("step");
        MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 5, copy, &requests[0]);
        MPI_Isend(&rank, 1, MPI_INT, 1 - rank, 5, copy, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &got, 1, MPI_INT, MPI_SUM, copy);
        MPI_Allreduce(&got, &sum, 1, MPI_INT, MPI_SUM, copy);
        MPI_Barrier(MPI_COMM_WORLD);
        poptrace_end("step");
    }
    MPI_Comm_free(&copy);
    printf("%d\n", sum);
    return MPI_Finalize();
}
