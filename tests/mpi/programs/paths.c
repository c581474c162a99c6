/* Calls and work at the end of known call paths. With -DPLUGIN=NAME it is a plug-in. */
#include "cpu.h"
#include "scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

/* Counted after a call, so that it is no tail call. */
static _Thread_local volatile int calls;

#ifdef PLUGIN
void PLUGIN(void)
{
    WORK(20);
    calls += MPI_Barrier(WORLD);
}
#else
APART static void global_sum(void)
{
    calls += MPI_Barrier(WORLD);
}

APART static void chemistry(void)
{
    global_sum();
    calls += 1;
}

INLINED void absorb(void)
{
    global_sum();
}

APART static void radiation(void)
{
    absorb();
    calls += 2;
}

APART static void wrapper(void)
{
    for (volatile int step = 0; step < 7; step++) {
        if (step < 3)
            chemistry();
        radiation();
    }
}

APART static void descend(int levels) // NOLINT(misc-no-recursion)
{
    if (levels)
        descend(levels - 1);
    else
        global_sum();
    calls += 1;
}

APART static void recursion(void)
{
    for (volatile int levels = 0; levels < 20; levels++)
        descend(levels);
}

APART static void inner_array(int size)
{
    volatile char array[size];
    array[0] = 1;
    global_sum();
    calls += array[0];
}

#define OUTER_ARRAY(name, mark)                                                                    \
    APART static void name(int size)                                                               \
    {                                                                                              \
        volatile char array[size];                                                                 \
        array[0] = mark;                                                                           \
        inner_array(1024 - size);                                                                  \
        calls += array[0];                                                                         \
    }

OUTER_ARRAY(left, 1)
OUTER_ARRAY(right, 2)

/* The frames change their sizes, while the call is always at the same depth of the stack. */
APART static void arrays(void)
{
    for (volatile int i = 0; i < 300; i++)
        (i % 3 ? left : right)(16 + 16 * (i * 7 % 50));
}

static void use_plugin(const char *name, int count)
{
    char path[64];
    void (*function)(void);
    snprintf(path, sizeof path, "./lib%s.so", name);
    void *plugin = dlopen(path, RTLD_NOW), *found = dlsym(plugin, name);
    memcpy(&function, &found, sizeof found);
    while (count-- > 0)
        function();
    dlclose(plugin);
}

static void plugins(void)
{
    for (int round = 0; round < 2; round++) {
        use_plugin("alpha", 1);
        use_plugin("omega", 4);
    }
}

APART static void advect(void)
{
    WORK(60);
}

INLINED void refine(void)
{
    WORK(30);
}

APART static void nap(void)
{
    calls += usleep(300000);
    calls += MPI_Barrier(MPI_COMM_SELF);
}

/* 240 ms in advect and 120 in refine. The word after the scenario says what follows. */
APART static void kernels(void)
{
    const char *ending = words[2] ? words[2] : "";
    for (volatile int step = 0; step < 4; step++) {
        advect();
        refine();
        global_sum();
    }
    if (strcmp(ending, "nap") == 0)
        nap();
    while (strcmp(ending, "for-ever") == 0)
        advect();
}

APART static void switched(void)
{
    MPI_Pcontrol(0);
    refine();
    MPI_Pcontrol(1);
    advect();
    calls += 1;
}

static void cheap_calls(void)
{
    for (double until_ms = cpu_ms() + 500; cpu_ms() < until_ms;)
        for (int i = 0; i < 1000; i++)
            MPI_Barrier(MPI_COMM_SELF);
}

static double clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Runs until a tick of the kernel, which moves the coarse clock, has found it on a core. */
static void *brief(void *unused)
{
    for (double tick_ms = clock_ms(CLOCK_MONOTONIC_COARSE);;) {
        double before_ms = clock_ms(CLOCK_MONOTONIC), last_tick_ms = tick_ms;
        WORK(0.05);
        tick_ms = clock_ms(CLOCK_MONOTONIC_COARSE);
        if (tick_ms > last_tick_ms && clock_ms(CLOCK_MONOTONIC) - before_ms < 0.9)
            return unused;
    }
}

/* Each is created late in a tick. */
static void short_threads(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    pthread_t thread;
    for (int i = 0; i < 400; i++) {
        usleep((useconds_t)(tick.tv_nsec / 1000 * 3 / 4));
        if (pthread_create(&thread, NULL, brief, NULL) == 0)
            pthread_join(thread, NULL);
    }
}

static pthread_t early_thread;
static _Atomic int has_started;

static void *work_early(void *unused)
{
    while (!has_started)
        sched_yield(); /* A sleep would be its first wait. */
    WORK(150);
    return unused;
}

static void early(void)
{
    has_started = 1;
    pthread_join(early_thread, NULL);
}

#ifdef _OPENMP
APART static void in_team(void)
{
    WORK(100);
#pragma omp barrier
    calls += 1;
}

INLINED void forces(void)
{
#pragma omp parallel num_threads(2)
    {
        in_team();
        calls += 1;
    }
}

APART static void team(void)
{
    forces();
    calls += 1;
}
#endif

static void namesakes(void);

int main(int argc, char **argv)
{
    static const struct scenario list[] = {SCENARIO(wrapper),       SCENARIO(recursion),
                                           SCENARIO(arrays),        SCENARIO(plugins),
                                           SCENARIO(kernels),       SCENARIO(switched),
                                           SCENARIO(short_threads), SCENARIO(early),
                                           SCENARIO(cheap_calls),
#ifdef _OPENMP
                                           SCENARIO(team),
#endif
                                           SCENARIO(namesakes),     {0}};
    if (strcmp(argv[1], "early") == 0)
        pthread_create(&early_thread, NULL, work_early, NULL);
    return run_scenario(argc, argv, MPI_THREAD_FUNNELED, list);
}

static void namesakes(void)
{
#line 10 "ocean/util.c"
    calls += MPI_Barrier(WORLD);
#line 10 "ice/util.c"
    calls += MPI_Barrier(WORLD);
}
#endif
