/* idle_device [HOST_SHARE [STEPS [STEP_MS]]]
 *
 * In each step the host spends HOST_SHARE of the time in prepare_step, and only then launches the
 * kernel. Device orchestration efficiency is about 1 - HOST_SHARE; the program prints what it has
 * measured. It needs OpenCL. */
#include "offload.h"

/* It computes and does not sleep, so that samples find it. */
__attribute__((noinline)) static double prepare_step(double seconds)
{
    volatile double boundary = 0;
    for (double until = date_s() + seconds; date_s() < until;)
        for (int i = 0; i < 10000; i++)
            boundary = boundary * 0.5 + i;
    return boundary;
}

int main(int argc, char **argv)
{
    struct offload device = offload_start(&argc, &argv);
    double share = argument(argc, argv, 1, 0.6), step_s = argument(argc, argv, 3, 50) / 1000;
    int steps = (int)argument(argc, argv, 2, 20);
    for (int step = 0; step < steps; step++) {
        double value = prepare_step(step_s * share), total;
        value += offload_run(&device, step_s * (1 - share));
        MPI_Allreduce(&value, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return offload_finish(&device);
}
