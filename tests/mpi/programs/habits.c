/* Lawful habits of threaded programs that a preloaded library can break. The argument names one.
 * With PLUGIN it is a library whose constructor waits for a thread, and which is an OpenMP tool. */
#include "waiting.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *enter_barrier(void *id)
{
    volatile char filling[6000];
    filling[0] = filling[sizeof filling - 1] = 1;
    publish_thread_id(id);
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void release_a_thread(const pthread_attr_t *attributes)
{
    pthread_t thread;
    pid_t id = 0;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, attributes, enter_barrier, &id);
    await_blocked(&id);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
}

#ifdef PLUGIN
__attribute__((constructor)) static void start(void)
{
    release_a_thread(NULL);
}

void *ompt_start_tool(void)
{
    puts("the program's own tool");
    return NULL;
}
#else
static void *outlive(void *unused)
{
    await_state(getpid(), ENDED);
    puts("done");
    return unused;
}

static void *lock_for_good(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

static void *lock_briefly(void *id)
{
    publish_thread_id(id);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void small_stack(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16384);
    release_a_thread(&attributes);
}

static void close_everything(void)
{
    release_a_thread(NULL);
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    for (int fd = 3; fd < 64; fd++)
        open("result", O_WRONLY | O_CREAT, 0666);
    release_a_thread(NULL);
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
    pid_t id = 0;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, lock_briefly, &id);
    await_blocked(&id);
    pthread_cancel(thread);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
    printf("%d\n", pthread_mutex_trylock(&mutex));
}

/* The parent is `poptrace record`, which passes signals on in order. So once SIGUSR2 has come back
 * from it, no further SIGUSR1 is on its way. */
static void count_signals(pid_t target)
{
    sigset_t wanted;
    int count = 0;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigaddset(&wanted, SIGUSR2);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    await_state(getppid(), BLOCKED);
    kill(target, SIGUSR1);
    while (sigtimedwait(&wanted, NULL, &(struct timespec){60, 0}) == SIGUSR1)
        if (++count == 1)
            kill(getppid(), SIGUSR2);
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
