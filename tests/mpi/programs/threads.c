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

static MPI_Comm copy;
static MPI_Datatype type;

static void *send_on_copy(void *unused)
{
    MPI_Ssend(&rank, 1, type, next, 0, copy);
    return unused;
}

/* Rank 1 tells rank 0 that the send is under way, and takes it only after the free. */
static void freed_meanwhile(void)
{
    int got;
    pthread_t thread;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
    if (rank == 0) {
        pthread_create(&thread, NULL, send_on_copy, NULL);
        MPI_Barrier(WORLD);
        MPI_Comm_free(&copy);
        MPI_Type_free(&type);
        MPI_Barrier(WORLD);
        pthread_join(thread, NULL);
    } else {
        MPI_Probe(0, 0, copy, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        MPI_Barrier(WORLD);
        MPI_Recv(&got, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE);
        show("got", got);
    }
}

static void exchange_at_end(void *unused)
{
    (void)unused;
    show("got", ring(WORLD, rank));
}

static void *set_key(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

static void destructor(void)
{
    pthread_t thread;
    pthread_key_t key;
    pthread_key_create(&key, exchange_at_end);
    pthread_create(&thread, NULL, set_key, &key);
    pthread_join(thread, NULL);
}

static void *work_for_ever(void *started)
{
    pthread_barrier_wait(started);
    while (strcmp(words[2], "asleep") != 0 || pause())
        continue;
    return NULL;
}

static void outlasting(void)
{
    static pthread_barrier_t started;
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, work_for_ever, &started);
    pthread_barrier_wait(&started);
    usleep(1000000);
    show("slept", 1);
}

static void secondary(void)
{
    show("got", ring(WORLD, rank));
}

static void *run(void *argv)
{
    static const struct scenario list[] = {SCENARIO(side_by_side),
                                           SCENARIO(handed_over),
                                           SCENARIO(secondary),
                                           SCENARIO(freed_meanwhile),
                                           SCENARIO(destructor),
                                           SCENARIO(outlasting),
                                           {0}};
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
