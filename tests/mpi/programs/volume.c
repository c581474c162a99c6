/* Runs that make many events, or last a while. */
#include "scenario.h"

#include <malloc.h>
#include <poptrace.h>
#include <sys/resource.h>

static long number(int index)
{
    return strtol(words[index], NULL, 10);
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* busy STEPS: new tags and communicators all the time. */
static void busy(void)
{
    long sum = 0;
    MPI_Comm comm = WORLD;
    for (long step = 0; step < number(2); step++) {
        if (step % 1000 == 999 && comm != WORLD)
            MPI_Comm_free(&comm);
        if (step % 1000 == 999)
            MPI_Comm_dup(WORLD, &comm);
        sum += ring(comm, 1);
    }
    show("sum", sum);
}

/* apart STEPS: as fast as it can, however many ranks share a core. */
static void apart(void)
{
    MPI_Barrier(WORLD);
    for (long step = 0; step < number(2); step++)
        MPI_Barrier(MPI_COMM_SELF);
}

static void hungry(void)
{
    busy();
    show("KiB", peak_kib());
}

/* Only after the busy part does rank 0 get all the work. */
static void late_imbalance(void)
{
    busy();
    double start = MPI_Wtime();
    usleep(rank ? 0 : 1000000);
    if (rank == 0)
        show("microseconds", (long)(1e6 * (MPI_Wtime() - start)));
    MPI_Barrier(WORLD);
}

/* slow STEPS: each message is received a step after it was sent. */
static void slow(void)
{
    int got = 0;
    for (long step = 0; step <= number(2); step++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (step < number(2))
            MPI_Isend(&rank, 1, MPI_INT, next, 0, WORLD, &request);
        if (step > 0)
            MPI_Recv(&got, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
        usleep(rank ? 5000 : 10000);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Allreduce(&rank, &got, 1, MPI_INT, MPI_SUM, WORLD);
    }
    show("sum", got);
}

/* placing REQUESTS: says whether large blocks get mappings of their own after so many requests. */
static void placing(void)
{
    enum { MOST_REQUESTS = 20000, BLOCKS = 64, BLOCK_BYTES = 150 << 10 };
    static MPI_Request requests[MOST_REQUESTS];
    static void *volatile blocks[BLOCKS];
    for (int i = 0; i < number(2); i++)
        MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, WORLD, &requests[i]);
    for (int i = 0; i < number(2); i++)
        MPI_Request_free(&requests[i]);
    int mapped = 0;
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = malloc(BLOCK_BYTES);
        mapped += malloc_usable_size(blocks[i]) > BLOCK_BYTES + 64;
    }
    show("mapped", mapped > BLOCKS / 2);
}

/* polling POLLS */
static void polling(void)
{
    int done = 0, got;
    MPI_Request request;
    MPI_Irecv(&got, 1, MPI_INT, previous, 0, WORLD, &request);
    for (long poll = 0, polls = number(2); poll < polls; poll++)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Send(&rank, 1, MPI_INT, next, 0, WORLD);
    while (!done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    show("got", got);
}

static void computing(void)
{
    for (int step = 0; step < 20; step++) {
        if (rank == 0)
            spin(0.01);
        else
            usleep(10000);
        MPI_Barrier(WORLD);
    }
    show("steps", 20);
}

static void switched(void)
{
    for (int part = 0; part < 3; part++) {
        MPI_Pcontrol(part != 1);
        for (int i = 0; i < 10; i++)
            ring(WORLD, rank);
    }
    show("parts", 3);
}

static __attribute__((noinline)) void pause_evenly(void)
{
    usleep(50000);
    MPI_Barrier(WORLD);
}

static __attribute__((noinline)) void pause_on_one(void)
{
    usleep(rank ? 0 : 100000);
    MPI_Barrier(WORLD);
}

static void regions(void)
{
    MPI_Barrier(WORLD);
    for (int step = 0; step < 3; step++) {
        poptrace_begin("even");
        pause_evenly();
        poptrace_end("even");
        MPI_Pcontrol(1, "uneven");
        pause_on_one();
        MPI_Pcontrol(-1, "uneven");
    }
    show("steps", 3);
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {SCENARIO(busy),
                                           SCENARIO(apart),
                                           SCENARIO(hungry),
                                           SCENARIO(late_imbalance),
                                           SCENARIO(slow),
                                           SCENARIO(polling),
                                           SCENARIO(computing),
                                           SCENARIO(switched),
                                           SCENARIO(regions),
                                           SCENARIO(placing),
                                           {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, list);
}
