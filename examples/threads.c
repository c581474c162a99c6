/* threads serial|uneven|tasks [AMOUNT [STEPS [STEP_MS]]]
 *
 * MPI with OpenMP, and one planted fault. Build it with `mpicc -fopenmp`, and record it with
 * --openmp.
 *
 *   serial   a share AMOUNT (0.3) of each step's work is done outside the parallel region
 *   uneven   thread 0 gets 1 + AMOUNT (1) shares of the loop where the others get one
 *   tasks    the work is cut into tasks of AMOUNT (2) microseconds
 *
 * It prints the OpenMP efficiency by its own clock, which is the factor that the fault lowers. */
#include "work.h"

#include <omp.h>
#include <string.h>

static _Thread_local double worked_s;

/* Some runtimes' own clock ticks only once a microsecond. */
static double clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* What a reading of the clock takes. The two of a piece of work miss that much of it between them.
 */
static double reading_s;

static void time_the_clock(void)
{
    enum { BATCHES = 9, READINGS = 100 };
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = clock_s(), now = start;
        for (int i = 0; i < READINGS; i++)
            now = clock_s();
        if (batch == 0 || (now - start) / READINGS < reading_s)
            reading_s = (now - start) / READINGS;
    }
}

static void timed_work(double seconds)
{
    double start = clock_s(), now;
    if (seconds > 1e-4)
        work(seconds);
    while ((now = clock_s()) < start + seconds)
        continue;
    worked_s += now - start + reading_s;
}

static void with_serial_part(double share, double step_s, int threads)
{
    timed_work(step_s * share);
#pragma omp parallel
    timed_work(step_s * (1 - share) / threads);
}

static void with_uneven_loop(double excess, double step_s, int threads)
{
#pragma omp parallel for schedule(static)
    for (int i = 0; i < threads; i++)
        timed_work(step_s * (i == 0 ? 1 + excess : 1) / (threads + excess));
}

static void with_tasks(double task_s, double step_s)
{
#pragma omp parallel
#pragma omp single
    for (long i = 0; i < (long)(step_s / task_s); i++) {
#pragma omp task
        timed_work(task_s);
    }
}

int main(int argc, char **argv)
{
    int rank, ranks, level, threads = omp_get_max_threads();
    time_the_clock();
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *fault = argc > 1 ? argv[1] : "serial";
    double step_s = argument(argc, argv, 4, 40) / 1000 / ranks, outside_s = 0, total_s = 0;
    for (int step = 0; step < (int)argument(argc, argv, 3, 20); step++) {
        outside_s -= clock_s();
        if (strcmp(fault, "serial") == 0)
            with_serial_part(argument(argc, argv, 2, 0.3), step_s, threads);
        else if (strcmp(fault, "uneven") == 0)
            with_uneven_loop(argument(argc, argv, 2, 1), step_s, threads);
        else
            with_tasks(argument(argc, argv, 2, 2) / 1e6, step_s);
        outside_s += clock_s();
        MPI_Barrier(MPI_COMM_WORLD);
    }
#pragma omp parallel reduction(+ : total_s)
    total_s += worked_s;
    if (rank == 0)
        printf("%.6f s outside MPI, efficiency %.4f\n", outside_s, total_s / threads / outside_s);
    MPI_Finalize();
    return 0;
}
