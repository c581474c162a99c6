/* Follows the POSIX threads that the program itself creates, by wrapping their waits. malloc may
 * lock a mutex while it holds another, so a wait for a mutex must not allocate: it gets no call
 * site and creates no stream. */
#include "common/text.h"
#include "tracer/core/call_path.h"
#include "tracer/core/modules.h"
#include "tracer/core/wrapping.h"
#include "tracer/threads/following.h"

#include <errno.h>
#include <signal.h>

#define WRAPPED_FUNCTIONS(ROW)                                                                     \
    ROW(pthread_mutex_lock), ROW(pthread_cond_wait), ROW(pthread_cond_timedwait),                  \
        ROW(pthread_cond_clockwait), ROW(pthread_barrier_wait), ROW(pthread_join),                 \
        ROW(pthread_create)
#define AS_INDEX(name) NEXT_##name
#define AS_TEXT(name) #name

enum wrapped { WRAPPED_FUNCTIONS(AS_INDEX), WRAPPED };

static void *nexts[WRAPPED];

/* Before glibc 2.36, dlsym gives the oldest version of a condition variable's functions. Another
 * tool's wrapper has no version, and only dlsym finds it. */
static void *find_newest(const char *name)
{
    Dl_info first_place, newest_place;
    void *first = dlsym(RTLD_NEXT, name), *newest = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    return newest && dladdr(first, &first_place) && dladdr(newest, &newest_place) &&
                   first_place.dli_fbase == newest_place.dli_fbase
               ? newest
               : first;
}

static void *find_next(enum wrapped function)
{
    static const char *const names[WRAPPED] = {WRAPPED_FUNCTIONS(AS_TEXT)};
    void *next = LOAD(nexts[function]);
    if (UNLIKELY(!next)) {
        KEEPING_ERRNO;
        const char *name = names[function];
        bool has_versions =
            function == NEXT_pthread_cond_wait || function == NEXT_pthread_cond_timedwait;
        STORE(nexts[function], next = has_versions ? find_newest(name) : dlsym(RTLD_NEXT, name));
    }
    return next;
}

/* dlsym allocates and takes the loader's lock, neither of which is safe within a wait, so all are
 * looked up at the start. Only earlier constructors can still cause a look-up in a wait. */
__attribute__((constructor)) static void find_all(void)
{
    for (unsigned function = 0; function < WRAPPED; function++)
        find_next(function);
}

#define NEXT(function)                                                                             \
    __typeof__(function) *next;                                                                    \
    void *found = find_next(NEXT_##function);                                                      \
    memcpy(&next, &found, sizeof next)

static inline bool is_watched(void)
{
    return !this_thread.inside && LOAD(following) && LOAD(recorder.active) &&
           (this_thread.followed || (this_thread.self && !this_thread.self->stream.thread));
}

struct recording_thread *posix_wait_begin(enum thread_routine routine, uintptr_t caller)
{
    if (!is_watched() || (!this_thread.self && routine == THREAD_MUTEX))
        return NULL;
    uint64_t now = clock_ticks();
    struct recording_thread *thread = following_attach(recorder.begin_ticks);
    if (!thread)
        return NULL;
    this_thread.inside = true;
    wait_begin(thread, now, routine,
               caller ? call_path_find(thread, (struct path_query){caller, &caller}) : 0);
    return thread;
}

/* A thread that began its wait before the recording did is recorded from its end. */
void posix_wait_end(struct recording_thread *const *thread)
{
    if (*thread)
        wait_end(*thread);
    else if (!this_thread.self && is_watched())
        this_thread.woke_ticks = clock_ticks();
}

/* glibc's trylock leaves a robust mutex locked when it reports that it cannot be recovered. */
static inline bool is_robust(const pthread_mutex_t *mutex)
{
    enum { ROBUST = 16 };
    return LOAD(mutex->__data.__kind) & ROBUST;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    /* A free mutex is no wait. Trying it first also spares the look-up before find_all has run. */
    if ((!LOAD(nexts[NEXT_pthread_mutex_lock]) || is_watched()) && !is_robust(mutex)) {
        int result = pthread_mutex_trylock(mutex);
        if (result != EBUSY)
            return result;
    }
    NEXT(pthread_mutex_lock);
    if (is_watched() && is_robust(mutex) && !LOAD(mutex->__data.__lock))
        return next(mutex);
    WAIT_SCOPE(THREAD_MUTEX, 0);
    return next(mutex);
}

EXPORT int pthread_cond_wait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex)
{
    NEXT(pthread_cond_wait);
    WAIT_SCOPE(THREAD_CONDITION, CALLER);
    return next(condition, mutex);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *restrict condition,
                                  pthread_mutex_t *restrict mutex,
                                  const struct timespec *restrict until)
{
    NEXT(pthread_cond_timedwait);
    WAIT_SCOPE(THREAD_CONDITION, CALLER);
    return next(condition, mutex, until);
}

#if __GLIBC_PREREQ(2, 30)
EXPORT int pthread_cond_clockwait(pthread_cond_t *restrict condition,
                                  pthread_mutex_t *restrict mutex, clockid_t clock,
                                  const struct timespec *restrict until)
{
    NEXT(pthread_cond_clockwait);
    WAIT_SCOPE(THREAD_CONDITION, CALLER);
    return next(condition, mutex, clock, until);
}

#endif

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    NEXT(pthread_barrier_wait);
    WAIT_SCOPE(THREAD_POSIX_BARRIER, CALLER);
    return next(barrier);
}

EXPORT int pthread_join(pthread_t thread, void **result)
{
    NEXT(pthread_join);
    WAIT_SCOPE(THREAD_JOIN, CALLER);
    return next(thread, result);
}

struct start {
    void *(*function)(void *);
    void *argument;
};

/* A thread that began before the recording, and has had no event since, has worked all the time. */
static void at_end(const struct start *start UNUSED)
{
    if (!this_thread.self && following_start())
        following_attach(recorder.begin_ticks);
}

static void *run_followed(void *given)
{
    struct start start __attribute__((cleanup(at_end))) = *(struct start *)given;
    free(given);
    this_thread.followed = this_thread.is_helper = true;
    if (following_start())
        following_attach(clock_ticks());
    return start.function(start.argument);
}

/* The threads of libraries are not followed: they wait in ways that we cannot see, and would seem
 * busy. std::thread starts its threads in the C++ library. */
static bool is_the_programs(void *(*function)(void *))
{
    struct module module;
    return module_find((uintptr_t)function, &module) &&
           (!*module.name || text_starts(path_name(module.name), "libstdc++.") ||
            text_starts(path_name(module.name), "libc++."));
}

/* The signal of an application's CPU timer may come at the same tick as a sample, during which all
 * signals are blocked. The kernel would then pass it to an idle thread of the MPI library. So those
 * threads inherit a mask that blocks such signals. */
static int create_within_mpi(__typeof__(pthread_create) *create, pthread_t *thread,
                             const pthread_attr_t *attributes, void *(*function)(void *),
                             void *argument)
{
    sigset_t of_timers, before;
    sigemptyset(&of_timers);
    sigaddset(&of_timers, SIGPROF);
    sigaddset(&of_timers, SIGVTALRM);
    pthread_sigmask(SIG_BLOCK, &of_timers, &before);
    int result = create(thread, attributes, function, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static void *run_for_runtime(void *given)
{
    struct start start = *(struct start *)given;
    free(given);
    clockid_t *place __attribute__((cleanup(following_end_runtime_thread), unused)) =
        following_add_runtime_thread();
    return start.function(start.argument);
}

static int create_within_runtime(__typeof__(pthread_create) *create, pthread_t *thread,
                                 const pthread_attr_t *attributes, struct start given)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        return create_within_mpi(create, thread, attributes, given.function, given.argument);
    *start = given;
    int result = create_within_mpi(create, thread, attributes, run_for_runtime, start);
    if (result != 0)
        free(start);
    return result;
}

EXPORT int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes,
                          void *(*function)(void *), void *restrict argument)
{
    NEXT(pthread_create);
    if (this_thread.runtime_depth)
        return create_within_runtime(next, thread, attributes, (struct start){function, argument});
    if (this_thread.inside)
        return create_within_mpi(next, thread, attributes, function, argument);
    struct start *start = !settings_has_flag(SETTING_NO_THREADS) && is_the_programs(function)
                              ? malloc(sizeof *start)
                              : NULL;
    if (!start)
        return next(thread, attributes, function, argument);
    without_mpi_consider(CREATES_THREAD);
    STORE(has_own_threads, true);
    following_start();
    *start = (struct start){function, argument};
    int result = next(thread, attributes, run_followed, start);
    if (result != 0)
        free(start);
    return result;
}
