/* twins [RATIO [STEPS [STEP_MS]]]
 *
 * Each step has two phases, the second RATIO times as long as the first. With the default of 1,
 * only their call sites tell them apart. */
#include "work.h"

int main(int argc, char **argv)
{
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double ratio = argument(argc, argv, 1, 1),
           part_s = argument(argc, argv, 3, 40) / 1000 / ranks / (1 + ratio);
    int steps = (int)argument(argc, argv, 2, 20);
    for (int step = 0; step < steps; step++) {
        work(part_s);
        MPI_Barrier(MPI_COMM_WORLD);
        work(part_s * ratio);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
