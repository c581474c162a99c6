/* pipeline [CHAINED [STEPS [STEP_MS]]]
 *
 * All ranks have the same work, but each can do the part CHAINED of it (0 to 1) only after its left
 * neighbour has. Serialization efficiency is 1 / (1 + CHAINED * (ranks - 1)). */
#include "work.h"

int main(int argc, char **argv)
{
    int rank, ranks, token = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double chained = argument(argc, argv, 1, 0.5),
           own_s = argument(argc, argv, 3, 40) / 1000 / ranks;
    int steps = (int)argument(argc, argv, 2, 20);
    for (int step = 0; step < steps; step++) {
        work(own_s * (1 - chained));
        MPI_Recv(&token, 1, MPI_INT, rank > 0 ? rank - 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        work(own_s * chained);
        token++;
        MPI_Send(&token, 1, MPI_INT, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL, 0,
                 MPI_COMM_WORLD);
        MPI_Bcast(&token, 1, MPI_INT, ranks - 1, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%d steps; the token was passed %d times\n", steps, token);
    MPI_Finalize();
    return 0;
}
