/* Calls and work at the end of known call paths. With -DPLUGIN=NAME it is a plug-in. */
#include "cpu.h"
#include "scenario.h"

#include <dlfcn.h>
#include <signal.h>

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
    static const struct scenario list[] = {SCENARIO(wrapper),   SCENARIO(recursion),
                                           SCENARIO(arrays),    SCENARIO(plugins),
                                           SCENARIO(kernels),   SCENARIO(switched),
#ifdef _OPENMP
                                           SCENARIO(team),
#endif
                                           SCENARIO(namesakes), {0}};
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
