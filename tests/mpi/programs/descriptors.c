/* Many threads at once, and then three quarters of the descriptors that the limit allows. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 100 };

static pthread_barrier_t barrier;

static void *wait_twice(void *unused)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    long opened = 0, wanted = sysconf(_SC_OPEN_MAX) * 3 / 4;
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, wait_twice, NULL);
    pthread_barrier_wait(&barrier);
    while (opened < wanted && open("/dev/null", O_RDONLY) >= 0)
        opened++;
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", opened);
    return 0;
}
