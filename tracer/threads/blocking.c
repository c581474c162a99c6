/* Wraps the usual ways in which a thread sleeps or blocks, beside those of pthreads. What that time
 * is depends on the thread: part of a wait after a failed poll, idle time in a helper thread, and
 * else useful. core/off_core.c finds the time in other calls, but cannot tell when it was. */
#undef _FORTIFY_SOURCE /* which would define some of these functions in the headers */
#include "tracer/core/call_path.h"
#include "tracer/core/wrapping.h"
#include "tracer/threads/following.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

struct sleep {
    struct recording_thread *waiting;
    bool may_wait;
    uint64_t nap_ticks; /* when a nap began, or 0 */
};

/* A signal handler may make these calls, and a thread's first event allocates. */
static bool may_record_wait(void)
{
    return this_thread.self || !LOAD(recorder.active) || !call_path_is_in_handler();
}

static inline struct sleep sleep_begin(bool blocks)
{
    const struct recording_thread *thread = this_thread.self;
    if (!blocks || this_thread.inside || !LOAD(recorder.active))
        return (struct sleep){.may_wait = blocks && !this_thread.inside && this_thread.is_helper};
    if (thread && thread->after_failed_poll)
        return (struct sleep){.nap_ticks = clock_ticks()};
    if (!this_thread.is_helper || (thread && thread->team.site) || !may_record_wait())
        return (struct sleep){0};
    return (struct sleep){posix_wait_begin(THREAD_BLOCKED, 0), true};
}

static inline void sleep_end(const struct sleep *sleep)
{
    if (sleep->nap_ticks && this_thread.self)
        this_thread.self->core_time.slept_ticks += clock_ticks() - sleep->nap_ticks;
    else if (sleep->may_wait)
        posix_wait_end(&sleep->waiting);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define SLEEPING(result, name, parameters, arguments, blocks)                                      \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT result name parameters                                                                  \
    {                                                                                              \
        struct sleep scope __attribute__((cleanup(sleep_end), unused)) = sleep_begin(blocks);      \
        return next_##name() arguments;                                                            \
    }

/* clang-format off */
SLEEPING(unsigned, sleep, (unsigned seconds), (seconds), true)
SLEEPING(int, usleep, (useconds_t time), (time), true)
SLEEPING(int, nanosleep, (const struct timespec *time, struct timespec *left), (time, left), true)
SLEEPING(int, clock_nanosleep,
         (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
         (clock, flags, time, left), true)
SLEEPING(int, poll, (struct pollfd *fds, nfds_t count, int timeout_ms), (fds, count, timeout_ms),
         timeout_ms != 0)
SLEEPING(int, epoll_wait, (int fd, struct epoll_event *events, int most, int timeout_ms),
         (fd, events, most, timeout_ms), timeout_ms != 0)
SLEEPING(int, select,
         (int count, fd_set *restrict reads, fd_set *restrict writes, fd_set *restrict errors,
          struct timeval *restrict timeout),
         (count, reads, writes, errors, timeout), true)
/* clang-format on */

/* A semaphore is a wait for another thread, and so is recorded for the main thread too. One that is
 * free is no wait. */
static bool is_free(sem_t *semaphore)
{
    int value = 0;
    return !LOAD(has_own_threads) || (sem_getvalue(semaphore, &value) == 0 && value > 0);
}

#define SEMAPHORE(name, parameters, arguments)                                                     \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        if (is_free(semaphore))                                                                    \
            return next_##name() arguments;                                                        \
        WAIT_SCOPE(THREAD_SEMAPHORE, CALLER);                                                      \
        return next_##name() arguments;                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
SEMAPHORE(sem_wait, (sem_t *semaphore), (semaphore))
SEMAPHORE(sem_timedwait, (sem_t *restrict semaphore, const struct timespec *restrict until),
          (semaphore, until))
#if __GLIBC_PREREQ(2, 30)
SEMAPHORE(sem_clockwait,
          (sem_t *restrict semaphore, clockid_t clock, const struct timespec *restrict until),
          (semaphore, clock, until))
#endif
/* clang-format on */
