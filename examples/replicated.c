/* replicated [SHARE [STEPS [STEP_MS]]]
 *
 * Each step has a phase that is split over the ranks, and one that every rank does in full. On one
 * rank the second takes SHARE of the time. Computation scalability is 1 / (1 + SHARE * (ranks -
 * 1)). */
#include "work.h"

int main(int argc, char **argv)
{
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double share = argument(argc, argv, 1, 0.25), step_s = argument(argc, argv, 3, 40) / 1000,
           part = 1, total = 0;
    int steps = (int)argument(argc, argv, 2, 20);
    for (int step = 0; step < steps; step++) {
        work(step_s * (1 - share) / ranks);
        MPI_Allreduce(&part, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        work(step_s * share);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
