/* Ways of waiting that could pass as work, and uses of MPI that could pass as damage. */
#include "cpu.h"
#include "scenario.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>

enum { LONG_MS = 300 };

/* Rank 1 polls for a message that rank 0 sends after its work, and pauses between the polls. */
static void poll_with(void (*pause)(void))
{
    MPI_Barrier(WORLD);
    if (rank == 0) {
        WORK(LONG_MS);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
        return;
    }
    for (int arrived = 0; !arrived; pause())
        MPI_Iprobe(0, 0, WORLD, &arrived, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void nap(void)
{
    usleep(1000);
}

static void nap_unseen(void)
{
    syscall(SYS_nanosleep, &(struct timespec){0, 2000000}, NULL);
}

static void look_and_nap(void)
{
    FILE *stop = fopen("STOP", "r");
    if (stop)
        fclose(stop);
    nap();
}

static void naps_and_files(void)
{
    poll_with(look_and_nap);
}

static void naps(void)
{
    poll_with(nap);
}

static void unseen_naps(void)
{
    poll_with(nap_unseen);
}

static int ends[2];
static sem_t semaphore;
static _Atomic int is_over;

static void *read_pipe(void *unused)
{
    return read(ends[0], &(char){0}, 1) == 1 ? unused : NULL;
}

static void *poll_pipe(void *unused)
{
    poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    return unused;
}

static void *take_semaphore(void *unused)
{
    sem_wait(&semaphore);
    return unused;
}

static void *keep_napping(void *unused)
{
    while (!is_over)
        usleep(5000);
    return unused;
}

static void helpers(void)
{
    void *(*const functions[])(void *) = {read_pipe, poll_pipe, take_semaphore, keep_napping};
    pthread_t threads[4];
    if (pipe(ends) != 0 || sem_init(&semaphore, 0, 0) != 0)
        abort();
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, functions[i], NULL);
    WORK(LONG_MS);
    is_over = write(ends[1], "..", 2) == 2;
    sem_post(&semaphore);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void *work_and_call(void *unused)
{
    WORK(rank * LONG_MS);
    MPI_Barrier(WORLD);
    return unused;
}

static void in_background(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_and_call, NULL);
    pthread_join(thread, NULL);
}

static void never_received(void)
{
    if (rank == 0)
        MPI_Send(&rank, 1, MPI_INT, 1, 7, WORLD);
    show("got", ring(WORLD, rank));
}

static void truncated(void)
{
    int data[8] = {0};
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; rank == 0 && i < 2; i++)
        MPI_Send(data, 8, MPI_INT, 1, 0, WORLD);
    if (rank == 0)
        return;
    show("failed", MPI_Recv(data, 2, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Irecv(data, 2, MPI_INT, 0, 0, WORLD, &request);
    show("failed", MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS);
}

/* Reduces on one rank, which copies, so that samples fall within the library. */
static void through_handle(void)
{
    static char from[1 << 22], to[sizeof from];
    int (*reduce)(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
    *(void **)&reduce = dlsym(dlopen(words[2], RTLD_NOW), "MPI_Allreduce");
    for (double until_ms = cpu_ms() + LONG_MS; cpu_ms() < until_ms;)
        reduce(from, to, sizeof from, MPI_BYTE, MPI_BOR, WORLD);
}

#if MPI_VERSION >= 4
static void persistent_order(void)
{
    int sum = 0, value = rank + 5;
    MPI_Request requests[2];
    MPI_Allreduce_init(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(&value, 1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&requests[rank]);
        MPI_Start(&requests[1 - rank]);
        for (int i = 0; i < 2; i++)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 2; i++)
        MPI_Request_free(&requests[i]);
    show("sum", sum + value);
}

/* Rank 0 fills its two partitions, and rank 1 works once it has them. */
static void partitioned(void)
{
    int data[2] = {0};
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(data, 2, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(data, 2, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Barrier(WORLD); /* so that all the work lies in the window */
    MPI_Start(&request);
    for (int part = 0; rank == 0 && part < 2; part++) {
        usleep(LONG_MS * 500);
        MPI_Pready(part, request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    usleep(rank * LONG_MS * 1000);
    MPI_Request_free(&request);
}
#endif

int main(int argc, char **argv)
{
    static const struct scenario list[] = {
        SCENARIO(naps),
        SCENARIO(unseen_naps),
        SCENARIO(naps_and_files),
        SCENARIO(helpers),
        SCENARIO(in_background),
        SCENARIO(never_received),
        SCENARIO(truncated),
        SCENARIO(through_handle),
#if MPI_VERSION >= 4
        SCENARIO(persistent_order),
        SCENARIO(partitioned),
#endif
        {0}
    };
    return run_scenario(argc, argv, MPI_THREAD_SERIALIZED, list);
}
