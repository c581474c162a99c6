/* Bursts whose counters are hard to get. */
#include "cpu.h"
#include "scenario.h"

/* All the work lies between MPI_Init and the next call, as in the textbook's program for pi. */
static void first(void)
{
    WORK(50);
    MPI_Barrier(WORLD);
}

static void brief(void)
{
    for (int call = 0; call < 15000; call++) {
        for (double until_ms = cpu_ms() + 0.02; cpu_ms() < until_ms;)
            continue;
        MPI_Barrier(WORLD);
    }
}

/* Long bursts that nothing foretells. */
static void unforeseen(void)
{
    for (int round = 0; round < 30; round++) {
        for (int call = 0; call < 2000 + 37 * round; call++)
            MPI_Barrier(WORLD);
        WORK(8);
    }
    MPI_Barrier(WORLD);
}

/* More small reads than the recorder has predictions for, and then all the work. */
static void after_reads(void)
{
    FILE *file = fopen(words[0], "r");
    setvbuf(file, NULL, _IONBF, 0);
    for (int i = 0; i < 3000; i++)
        fgetc(file);
    fclose(file);
    first();
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {
        SCENARIO(first), SCENARIO(brief), SCENARIO(unforeseen), SCENARIO(after_reads), {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, list);
}
