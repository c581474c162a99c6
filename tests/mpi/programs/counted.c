/* counted AMOUNT [thread|takes]: runs so many million steps of a loop, or with an AMOUNT such as
 * 20ms for that much CPU time, as the region `work`. With `thread` a second thread does too. With
 * `takes` it first gives the numbers of all perf events to a file, and at the end prints how many
 * it took, how many of them are still open, and how far the file has been read. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <mpi.h>
#include <poptrace.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { DESCRIPTORS = 256 };

static const char *amount;
static pthread_barrier_t barrier;

static long cpu_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static void work(void)
{
    pthread_barrier_wait(&barrier);
    char *unit;
    long wanted = strtol(amount, &unit, 10), from_ms = cpu_ms();
    for (long millions = 0; (*unit ? cpu_ms() - from_ms : millions) < wanted; millions++)
        for (volatile long step = 0; step < 1000000; step = step + 1)
            continue;
    pthread_barrier_wait(&barrier);
}

static void *work_too(void *unused)
{
    pthread_barrier_wait(&barrier);
    work();
    return unused;
}

static int is_perf_event(int fd)
{
    char path[64], target[64] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, "[perf_event]");
}

int main(int count, char **words)
{
    const char *mode = count > 2 ? words[2] : "";
    int has_thread = strcmp(mode, "thread") == 0, provided;
    int taken[DESCRIPTORS], taken_count = 0, still_open = 0;
    pthread_t thread;
    amount = words[1];
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
    int file = open(words[0], O_RDONLY);
    for (int fd = 0; strcmp(mode, "takes") == 0 && fd < DESCRIPTORS; fd++)
        if (is_perf_event(fd))
            taken[taken_count++] = dup2(file, fd);
    pthread_barrier_init(&barrier, NULL, 1 + has_thread);
    if (has_thread)
        pthread_create(&thread, NULL, work_too, NULL);
    pthread_barrier_wait(&barrier);
    MPI_Barrier(MPI_COMM_WORLD);
    poptrace_begin("work");
    work();
    poptrace_end("work");
    if (has_thread)
        pthread_join(thread, NULL);
    MPI_Finalize();
    for (int i = 0; i < taken_count; i++)
        still_open += fcntl(taken[i], F_GETFD) >= 0;
    printf("%d %d %ld\n", taken_count, still_open, (long)lseek(file, 0, SEEK_CUR));
    return 0;
}
