/* OpenMP's waits for dependences, and untied tasks. The argument names one. Work is sleep. */
#include <string.h>
#include <unistd.h>

/* The task must have begun on the other thread, or the one that waits would run it. */
static void taskwait(void)
{
    _Atomic int has_begun = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task depend(out : has_begun) shared(has_begun)
        {
            has_begun = 1;
            usleep(500000);
        }
        while (!has_begun)
            usleep(100);
#pragma omp taskwait depend(in : has_begun)
    }
}

static void ordered(void)
{
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
    for (int i = 0; i < 4; i++) {
#pragma omp ordered depend(sink : i - 1)
        usleep(1000);
#pragma omp ordered depend(source)
    }
}

static void untied(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 20; i++) {
#pragma omp task untied
        {
            usleep(100);
#pragma omp taskyield
            usleep(100);
        }
    }
}

int main(int count, char **words)
{
    const char *name = words[count - 1];
    (strcmp(name, "taskwait") == 0 ? taskwait : strcmp(name, "ordered") == 0 ? ordered : untied)();
    return 0;
}
