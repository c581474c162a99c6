#include "tracer/sampling/signals.h"

#include "tracer/core/wrapping.h"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

static int borrowed; /* the signal's number */
static enum { NOT_OURS, OURS, BEING_RETURNED } state;
static bool is_taken_back;
static bool was_blocked; /* by some thread, which may mean to wait for it */
static pid_t borrower;
static struct sigaction original;
static void (*timer_handler)(const ucontext_t *context), (*return_handler)(void);
/* Empty on a thread without a timer. */
static _Thread_local stack_t own_stack __attribute__((tls_model("initial-exec")));
static _Thread_local bool is_in_handler __attribute__((tls_model("initial-exec")));

/* Old programs use these. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
sighandler_t bsd_signal(int number, sighandler_t handler);

static WRAPPED_NEXT(sigaction);
static WRAPPED_NEXT(pthread_sigmask);
static WRAPPED_NEXT(sigprocmask);
static WRAPPED_NEXT(sigaltstack);

static bool is_ours(void)
{
    return __atomic_load_n(&state, __ATOMIC_ACQUIRE) != NOT_OURS;
}

/* A child has no timers. One from vfork shares these variables, and must leave them alone. To
 * ignore the signal for a moment discards it where it is pending. Any other thread waits until all
 * that is done. */
static bool give_back(void)
{
    if (!is_ours() || getpid() != borrower)
        return false;
    KEEPING_ERRNO;
    sigset_t all, before;
    sigfillset(&all);
    next_pthread_sigmask()(SIG_SETMASK, &all, &before);
    bool is_first = __atomic_compare_exchange_n(&state, &(__typeof__(state)){OURS}, BEING_RETURNED,
                                                false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    if (is_first) {
        return_handler();
        next_sigaction()(borrowed, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        next_sigaction()(borrowed, &original, NULL);
        __atomic_store_n(&state, NOT_OURS, __ATOMIC_RELEASE);
    }
    while (is_ours())
        sched_yield();
    next_pthread_sigmask()(SIG_SETMASK, &before, NULL);
    return is_first;
}

void signals_give_back(void)
{
    give_back();
}

static void take_back(int number)
{
    if (is_ours() && number == borrowed && give_back())
        STORE(is_taken_back, true);
}

bool signals_are_taken_back(void)
{
    return LOAD(is_taken_back);
}

/* One that is not a timer's is the application's. It is sent again as it came, to take its course.
 */
static void on_signal(int number, siginfo_t *info, void *given)
{
    KEEPING_ERRNO;
    ucontext_t *context = given;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &original) {
        is_in_handler = true;
        timer_handler(context);
        is_in_handler = false;
        return;
    }
    take_back(number);
    if (getpid() != borrower)
        next_sigaction()(number, &original, NULL);
    if (LOAD(was_blocked))
        sigaddset(&context->uc_sigmask, number);
    if (info->si_code == SI_TKILL)
        syscall(SYS_tgkill, getpid(), gettid(), number);
    else if (syscall(SYS_rt_sigqueueinfo, getpid(), number, info) != 0)
        kill(getpid(), number);
}

/* A mask that blocks signals at large has SIGWINCH too. */
static bool picks_out_ours(const sigset_t *set)
{
    return sigismember(set, borrowed) && !sigismember(set, SIGWINCH);
}

bool signals_take(void (*on_timer)(const ucontext_t *context), void (*on_return)(void),
                  struct error *why)
{
    /* Debuggers and virtual machines take the very last ones. */
    enum { FIRST_BELOW_TOP = 6, TRIES = 8 };
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigset_t blocked;
    sigfillset(&ours.sa_mask);
    next_pthread_sigmask()(SIG_BLOCK, NULL, &blocked);
    timer_handler = on_timer;
    return_handler = on_return;
    borrower = getpid();
    for (int i = 0; i < TRIES; i++) {
        borrowed = SIGRTMAX - FIRST_BELOW_TOP - i;
        if (next_sigaction()(borrowed, NULL, &original) == 0 && original.sa_handler == SIG_DFL &&
            !picks_out_ours(&blocked) && next_sigaction()(borrowed, &ours, NULL) == 0) {
            __atomic_store_n(&state, OURS, __ATOMIC_RELEASE);
            return true;
        }
    }
    return FAIL(why, "the application leaves no real-time signal free");
}

/* The kernel ends a program whose signal stack cannot hold the registers. */
static bool is_too_small(const stack_t *stack)
{
    enum { USUAL_FRAME_BYTES = 4096, HANDLER_BYTES = 3072 };
    KEEPING_ERRNO;
    return !(stack->ss_flags & SS_DISABLE) &&
           stack->ss_size < MAXIMUM(getauxval(AT_MINSIGSTKSZ), USUAL_FRAME_BYTES) + HANDLER_BYTES;
}

bool signals_start_thread(timer_t *timer, stack_t stack)
{
    stack_t present;
    if (next_sigaltstack()(NULL, &present) != 0 || is_too_small(&present)) {
        errno = ENOMEM;
        return false;
    }
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = borrowed,
                             .sigev_value.sival_ptr = &original};
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer) != 0)
        return false;
    sigset_t ours, before;
    sigemptyset(&ours);
    sigaddset(&ours, borrowed);
    next_pthread_sigmask()(SIG_BLOCK, NULL, &before);
    if (sigismember(&before, borrowed))
        STORE(was_blocked, true);
    next_pthread_sigmask()(SIG_UNBLOCK, &ours, NULL);
    own_stack = stack;
    if (present.ss_flags & SS_DISABLE)
        next_sigaltstack()(&stack, NULL);
    return true;
}

void signals_end_thread(void)
{
    stack_t present;
    if (next_sigaltstack()(NULL, &present) == 0 && present.ss_sp == own_stack.ss_sp)
        next_sigaltstack()(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    own_stack = (stack_t){0};
}

/* The application never sees our stack, which comes back when it disables its own. */
EXPORT int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
    if (!own_stack.ss_sp)
        return next_sigaltstack()(stack, old);
    if (stack && is_too_small(stack))
        take_back(borrowed);
    int result =
        next_sigaltstack()(stack && stack->ss_flags & SS_DISABLE ? &own_stack : stack, old);
    if (result == 0 && old && old->ss_sp == own_stack.ss_sp)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}

/* The application sees the action that it left there, and never ours. */
EXPORT int sigaction(int number, const struct sigaction *restrict action,
                     struct sigaction *restrict old)
{
    if (action)
        take_back(number);
    int result = next_sigaction()(number, action, old);
    if (result == 0 && old && old->sa_sigaction == on_signal)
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
 * or in a call like ppoll. So it is left out of a mask, unless that picks it out and so has a use
 * for it. */
static const sigset_t *without_ours(int how, const sigset_t *set, sigset_t *copy)
{
    if (!set || how == SIG_UNBLOCK || !is_ours() || !sigismember(set, borrowed))
        return set;
    if (picks_out_ours(set))
        take_back(borrowed);
    if (!own_stack.ss_sp || !is_ours() || getpid() != borrower)
        return set;
    STORE(was_blocked, true);
    *copy = *set;
    sigdelset(copy, borrowed);
    return copy;
}

EXPORT int pthread_sigmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
    sigset_t copy;
    return next_pthread_sigmask()(how, without_ours(how, set, &copy), old);
}

/* libunwind blocks all signals twice for each frame. In the handler they are blocked already. */
EXPORT int sigprocmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
    sigset_t copy;
    if (is_in_handler)
        return old ? sigfillset(old) : 0;
    return next_sigprocmask()(how, without_ours(how, set, &copy), old);
}
