/* Every kind of OpenMP construct, without MPI. Its threads sleep, so it needs no idle cores. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NAP_US = 20000 };

static int sum;

static void add(int amount)
{
#pragma omp atomic
    sum += amount;
}

static void tasks(void)
{
#pragma omp parallel num_threads(3)
#pragma omp single
    for (int i = 0; i < 6; i++) {
#pragma omp task
        {
#pragma omp task untied
            add(i);
            usleep(NAP_US);
#pragma omp taskwait
        }
    }
}

static void locks(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        usleep(NAP_US);
#pragma omp barrier
        omp_set_lock(&lock);
        usleep(NAP_US);
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
}

static void nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel for schedule(dynamic) num_threads(2)
    for (int i = 0; i < 2; i++) {
#pragma omp parallel num_threads(2)
        {
            usleep(NAP_US);
            add(1);
        }
    }
}

int main(int argc, char **argv)
{
    usleep(5 * NAP_US);
    tasks();
    locks();
    nested();
    printf("%d\n", sum);
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
