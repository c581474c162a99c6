/* uneven_devices [EXCESS [STEPS [STEP_MS]]]
 *
 * The kernels of each step are split over the devices, but that of rank 0 gets 1 + EXCESS shares
 * where the others get one. Device load balance is about (ranks + EXCESS) / (ranks * (1 + EXCESS));
 * the program prints what it has measured. It needs OpenCL. */
#include "offload.h"

int main(int argc, char **argv)
{
    int rank, ranks;
    struct offload device = offload_start(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double excess = argument(argc, argv, 1, 3), step_s = argument(argc, argv, 3, 60) / 1000;
    int steps = (int)argument(argc, argv, 2, 20);
    for (int step = 0; step < steps; step++) {
        double share = (rank == 0 ? 1 + excess : 1) / (ranks + excess), total;
        double value = offload_run(&device, step_s * share);
        MPI_Allreduce(&value, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return offload_finish(&device);
}
