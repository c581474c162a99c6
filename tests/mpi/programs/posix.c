/* Threads, one started before MPI, that work and wait in each way. With ALONE it
 * does without MPI. */
#include "waiting.h"

#ifndef ALONE
#include <mpi.h>
#endif
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void work(void)
{
    struct timespec from, now;
    clock_gettime(CLOCK_MONOTONIC, &from);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - from.tv_sec) * 1000000000 + now.tv_nsec - from.tv_nsec < 100000000);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int stage;
static pid_t waiters[4]; /* by the stage that they wait for */

static void unlock(void *unused)
{
    (void)unused;
    pthread_mutex_unlock(&mutex);
}

static void *wait_for(void *wanted)
{
    publish_thread_id(&waiters[*(int *)wanted]);
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, NULL);
    while (stage < *(int *)wanted)
        pthread_cond_wait(&changed, &mutex);
    work();
    pthread_cleanup_pop(1);
    return wanted;
}

int main(void)
{
    int soon = 1, later = 2, never = 3;
    void *results[3];
    pthread_t threads[3];
    pthread_create(&threads[0], NULL, wait_for, &soon);
#ifndef ALONE
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
#endif
    pthread_create(&threads[1], NULL, wait_for, &never);
    await_blocked(&waiters[soon]);
    await_blocked(&waiters[never]);
    pthread_mutex_lock(&mutex);
    pthread_create(&threads[2], NULL, wait_for, &later);
    await_blocked(&waiters[later]);
    work();
    stage = soon;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
    pthread_join(threads[0], &results[0]);
    /* One after the other, or the first could take over the place of one that has ended. */
    pthread_mutex_lock(&mutex);
    stage = later;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
    pthread_join(threads[2], &results[2]);
    pthread_cancel(threads[1]);
    pthread_join(threads[1], &results[1]);
    printf("%d %d\n", results[0] == &soon, results[1] == PTHREAD_CANCELED);
#ifndef ALONE
    MPI_Finalize();
#endif
    return 0;
}
