#include "tracer/sampling/signals.h"

#include "tracer/core/wrapping.h"

#include <sys/syscall.h>
#include <unistd.h>

#define BORROWED SIGURG

static bool is_borrowed, is_taken_back;
static bool was_blocked; /* by some thread, which may mean to wait for it */
static pid_t borrower;
static struct sigaction original;
static void (*timer_handler)(const ucontext_t *context), (*return_handler)(void);
static _Thread_local bool has_timer __attribute__((tls_model("initial-exec")));

/* Old programs use these. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
sighandler_t bsd_signal(int number, sighandler_t handler);

static WRAPPED_NEXT(sigaction);
static WRAPPED_NEXT(pthread_sigmask);
static WRAPPED_NEXT(sigprocmask);

/* A child has no timers. One from vfork shares these variables, and must leave them alone. */
static bool give_back(void)
{
    if (!LOAD(is_borrowed) || getpid() != borrower ||
        !__atomic_exchange_n(&is_borrowed, false, __ATOMIC_ACQ_REL))
        return false;
    KEEPING_ERRNO;
    return_handler();
    next_sigaction()(BORROWED, &original, NULL);
    return true;
}

void signals_give_back(void)
{
    give_back();
}

static void take_back(int number)
{
    if (number == BORROWED && give_back())
        STORE(is_taken_back, true);
}

bool signals_are_taken_back(void)
{
    return LOAD(is_taken_back);
}

/* A signal that is not a timer's would have been ignored, or stayed pending if it was blocked. In
 * that case it is sent again, to the thread or to the process as it was. */
static void on_signal(int number, siginfo_t *info, void *given)
{
    KEEPING_ERRNO;
    ucontext_t *context = given;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &original) {
        timer_handler(context);
    } else if (LOAD(was_blocked)) {
        take_back(number);
        sigaddset(&context->uc_sigmask, number);
        if (info->si_code == SI_TKILL)
            syscall(SYS_tgkill, getpid(), gettid(), number);
        else
            kill(getpid(), number);
    }
}

bool signals_take(void (*on_timer)(const ucontext_t *context), void (*on_return)(void),
                  struct error *why)
{
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&ours.sa_mask);
    if (next_sigaction()(BORROWED, NULL, &original) != 0 ||
        (original.sa_handler != SIG_DFL && original.sa_handler != SIG_IGN))
        return FAIL(why, "the application has a use for SIGURG");
    timer_handler = on_timer;
    return_handler = on_return;
    borrower = getpid();
    STORE(is_borrowed, true);
    return next_sigaction()(BORROWED, &ours, NULL) == 0 || FAIL(why, "%s", strerror(errno));
}

bool signals_create_timer(timer_t *timer)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = BORROWED,
                             .sigev_value.sival_ptr = &original};
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer) != 0)
        return false;
    sigset_t ours, before;
    sigemptyset(&ours);
    sigaddset(&ours, BORROWED);
    next_pthread_sigmask()(SIG_BLOCK, NULL, &before);
    if (sigismember(&before, BORROWED))
        STORE(was_blocked, true);
    next_pthread_sigmask()(SIG_UNBLOCK, &ours, NULL);
    return has_timer = true;
}

void signals_end_thread(void)
{
    has_timer = false;
}

/* The application sees the action that it left there, and never ours. */
EXPORT int sigaction(int number, const struct sigaction *restrict action,
                     struct sigaction *restrict old)
{
    if (action)
        take_back(number);
    int result = next_sigaction()(number, action, old);
    if (result == 0 && number == BORROWED && old && old->sa_sigaction == on_signal)
        *old = original;
    return result;
}

#define WRAP_SETTER(name)                                                                          \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT sighandler_t name(int number, sighandler_t handler)                                     \
    {                                                                                              \
        take_back(number);                                                                         \
        return next_##name()(number, handler);                                                     \
    }

WRAP_SETTER(signal)
WRAP_SETTER(bsd_signal)
WRAP_SETTER(sysv_signal)
WRAP_SETTER(__sysv_signal)
WRAP_SETTER(sigset)

/* Were the signal blocked, it would be left pending, and the application could meet it in sigwait
 * or in a call like ppoll. So it is left out of a mask that blocks signals at large, which shows in
 * its having SIGWINCH too. A mask that picks it out has a use for it. */
static const sigset_t *without_ours(int how, const sigset_t *set, sigset_t *copy)
{
    if (!set || how == SIG_UNBLOCK || !LOAD(is_borrowed) || !sigismember(set, BORROWED))
        return set;
    if (!sigismember(set, SIGWINCH))
        take_back(BORROWED);
    if (!has_timer || !LOAD(is_borrowed) || getpid() != borrower)
        return set;
    STORE(was_blocked, true);
    *copy = *set;
    sigdelset(copy, BORROWED);
    return copy;
}

EXPORT int pthread_sigmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
    sigset_t copy;
    return next_pthread_sigmask()(how, without_ours(how, set, &copy), old);
}

EXPORT int sigprocmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
    sigset_t copy;
    return next_sigprocmask()(how, without_ours(how, set, &copy), old);
}
