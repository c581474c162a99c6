/* transfer [MEGABYTES [STEPS [STEP_MS]]]
 *
 * The work is even, and after each step every rank passes MEGABYTES round a ring. Nobody waits for
 * another's work, so what is lost is transfer. */
#include "work.h"

#include <string.h>

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int bytes = (int)(argument(argc, argv, 1, 100) * 1e6), steps = (int)argument(argc, argv, 2, 20);
    double own_s = argument(argc, argv, 3, 40) / 1000 / ranks;
    char *halos = malloc(2 * (size_t)bytes + 1);
    if (!halos)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    memset(halos, rank + 1, 2 * (size_t)bytes + 1);
    for (int step = 0; step < steps; step++) {
        work(own_s);
        MPI_Sendrecv(halos, bytes, MPI_BYTE, (rank + 1) % ranks, 0, halos + bytes, bytes, MPI_BYTE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 0)
        printf("%d steps of %d bytes; the last came from rank %d\n", steps, bytes,
               halos[bytes] - 1);
    free(halos);
    MPI_Finalize();
    return 0;
}
