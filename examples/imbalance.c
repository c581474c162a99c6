/* imbalance [EXCESS [STEPS [STEP_MS]]]
 *
 * The work of each step is split over the ranks, but rank 0 gets 1 + EXCESS shares where the others
 * get one. Load balance is (ranks + EXCESS) / (ranks * (1 + EXCESS)). */
#include "work.h"

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double excess = argument(argc, argv, 1, 0.5), step_s = argument(argc, argv, 3, 40) / 1000;
    int steps = (int)argument(argc, argv, 2, 20);
    double share = (rank == 0 ? 1 + excess : 1) / (ranks + excess), total = 0;
    for (int step = 0; step < steps; step++) {
        work(step_s * share);
        MPI_Allreduce(&share, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%d steps; the shares add up to %.3f\n", steps, total);
    MPI_Finalize();
    return 0;
}
