/* Lawful habits of threaded programs that a preloaded library can break. The argument names one.
 * With PLUGIN it is a library whose constructor waits for a thread, and which is an OpenMP tool. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *meet(void *unused)
{
    volatile char filling[6000];
    filling[0] = filling[sizeof filling - 1] = 1;
    pthread_barrier_wait(&barrier);
    return unused;
}

static void meet_a_thread(const pthread_attr_t *attributes)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, attributes, meet, NULL);
    usleep(20000);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
}

#ifdef PLUGIN
__attribute__((constructor)) static void start(void)
{
    meet_a_thread(NULL);
}

void *ompt_start_tool(void)
{
    puts("the program's own tool");
    return NULL;
}
#else
static void *outlive(void *unused)
{
    usleep(50000);
    puts("done");
    return unused;
}

static void *lock_for_good(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

static void *lock_briefly(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void small_stack(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16384);
    meet_a_thread(&attributes);
}

static void close_everything(void)
{
    meet_a_thread(NULL);
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    for (int fd = 3; fd < 64; fd++)
        open("result", O_WRONLY | O_CREAT, 0666);
    meet_a_thread(NULL);
}

static void abandon_a_robust_mutex(void)
{
    pthread_t thread;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &attributes);
    pthread_create(&thread, NULL, lock_for_good, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 3; i++) {
        printf("%d\n", pthread_mutex_lock(&mutex));
        if (i == 0)
            pthread_mutex_unlock(&mutex);
    }
}

static void cancel_a_waiter(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, lock_briefly, NULL);
    usleep(50000);
    pthread_cancel(thread);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
    printf("%d\n", pthread_mutex_trylock(&mutex));
}

static void count_signals(pid_t target)
{
    sigset_t wanted;
    int count = 0;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    usleep(200000);
    kill(target, SIGUSR1);
    while (sigtimedwait(&wanted, NULL, &(struct timespec){count ? 1 : 60, 0}) > 0)
        count++;
    printf("%d\n", count);
}

int main(int count, char **words)
{
    const char *habit = count > 1 ? words[1] : "";
    pthread_t thread;
    if (strcmp(habit, "main_exits") == 0 && pthread_create(&thread, NULL, outlive, NULL) == 0)
        pthread_exit(NULL);
    if (strcmp(habit, "plugin") == 0)
        printf("%d\n", dlopen("./plugin.so", RTLD_NOW) != NULL);
    if (strcmp(habit, "small_stack") == 0)
        small_stack();
    if (strcmp(habit, "closes") == 0)
        close_everything();
    if (strcmp(habit, "robust") == 0)
        abandon_a_robust_mutex();
    if (strcmp(habit, "cancels") == 0)
        cancel_a_waiter();
    if (strncmp(habit, "signals_", 8) == 0)
        count_signals(strcmp(habit, "signals_group") == 0 ? 0 : getppid());
    puts("done");
    return 0;
}
#endif
