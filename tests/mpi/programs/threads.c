/* MPI from several threads, for two ranks. With "secondary" the first thread makes no call. */
#include "scenario.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 50 };

static void *exchange(void *tag)
{
    long sum = 0;
    for (int round = 0, got; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Irecv(&got, 1, MPI_INT, previous, *(int *)tag, WORLD, &requests[0]);
        MPI_Isend(&round, 1, MPI_INT, next, *(int *)tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        sum += got;
    }
    show("sum", sum);
    return NULL;
}

static void side_by_side(void)
{
    pthread_t threads[THREADS];
    int tags[THREADS] = {0, 1, 2};
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, exchange, &tags[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *wait_for(void *requests)
{
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return NULL;
}

static void handed_over(void)
{
    for (int round = 0, got; round < 10; round++) {
        pthread_t thread;
        MPI_Request requests[2];
        MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
        MPI_Issend(&round, 1, MPI_INT, next, round, WORLD, &requests[1]);
        pthread_create(&thread, NULL, wait_for, requests);
        pthread_join(thread, NULL);
        show("got", got);
    }
}

static void secondary(void)
{
    show("got", ring(WORLD, rank));
}

static void *run(void *argv)
{
    static const struct scenario list[] = {
        SCENARIO(side_by_side), SCENARIO(handed_over), SCENARIO(secondary), {0}};
    run_scenario(2, argv, MPI_THREAD_MULTIPLE, list);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc < 2 || strcmp(argv[1], "secondary") != 0)
        return run(argv) != NULL;
    pthread_create(&thread, NULL, run, argv);
    return pthread_join(thread, NULL);
}
