#include "tracer/sampling/signals.h"

#include "tracer/core/wrapping.h"

#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

static int borrowed; /* the signal's number */
static enum { NOT_OURS, OURS, BEING_RETURNED } state;
static bool is_taken_back;
static pid_t borrower;
static struct sigaction original;
static struct signal_hooks hooks;
/* Empty on a thread without a timer. */
static _Thread_local stack_t own_stack __attribute__((tls_model("initial-exec")));
static _Thread_local bool is_blocking __attribute__((tls_model("initial-exec")));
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
 * ignore the signal for a moment discards those of the timers that are pending, unless it is the
 * application's that is. Any other thread waits until all that is done. */
static bool give_back(void)
{
    if (!is_ours() || getpid() != borrower)
        return false;
    KEEPING_ERRNO;
    sigset_t all, before, pending;
    sigfillset(&all);
    next_pthread_sigmask()(SIG_SETMASK, &all, &before);
    bool is_first = __atomic_compare_exchange_n(&state, &(__typeof__(state)){OURS}, BEING_RETURNED,
                                                false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    if (is_first) {
        hooks.on_return();
        if (!sigismember(&before, borrowed) || sigpending(&pending) != 0 ||
            !sigismember(&pending, borrowed))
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

/* One that is not a timer's is the application's, and takes its default course. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    KEEPING_ERRNO;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &original) {
        is_in_handler = true;
        hooks.on_timer(context);
        is_in_handler = false;
        return;
    }
    take_back(number);
    if (getpid() != borrower)
        next_sigaction()(number, &original, NULL);
    raise(number);
}

/* The kernel blocks the mask of a handler without a call that could be seen, so the signal is left
 * out of it. */
static void open_mask_of_handler(int number)
{
    struct sigaction action;
    if (number != borrowed && next_sigaction()(number, NULL, &action) == 0 &&
        action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
        sigismember(&action.sa_mask, borrowed)) {
        sigdelset(&action.sa_mask, borrowed);
        next_sigaction()(number, &action, NULL);
    }
}

bool signals_take(struct signal_hooks given, struct error *why)
{
    /* Debuggers and virtual machines take the very last ones. */
    enum { FIRST_BELOW_TOP = 6, TRIES = 8 };
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&ours.sa_mask);
    hooks = given;
    borrower = getpid();
    for (int i = 0; i < TRIES; i++) {
        borrowed = SIGRTMAX - FIRST_BELOW_TOP - i;
        if (next_sigaction()(borrowed, NULL, &original) != 0 || original.sa_handler != SIG_DFL ||
            next_sigaction()(borrowed, &ours, NULL) != 0)
            continue;
        __atomic_store_n(&state, OURS, __ATOMIC_RELEASE);
        for (int number = 1; number <= SIGRTMAX; number++)
            open_mask_of_handler(number);
        return true;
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

bool signals_start_thread(timer_t *timer, stack_t stack, bool *is_blocked)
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
    sigset_t blocked;
    next_pthread_sigmask()(SIG_BLOCK, NULL, &blocked);
    *is_blocked = is_blocking = sigismember(&blocked, borrowed);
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

/* Whether a new action changes nothing, as when a program resets all its signals. */
static bool keeps_default(int number, sighandler_t handler)
{
    return handler == SIG_DFL && is_ours() && number == borrowed && getpid() == borrower;
}

/* The application sees the action that it left there, and never ours. */
EXPORT int sigaction(int number, const struct sigaction *restrict action,
                     struct sigaction *restrict old)
{
    struct sigaction opened;
    action = action && keeps_default(number, action->sa_handler) ? NULL : action;
    if (action)
        take_back(number);
    if (action && is_ours()) {
        opened = *action;
        sigdelset(&opened.sa_mask, borrowed);
        action = &opened;
    }
    int result = next_sigaction()(number, action, old);
    if (result == 0 && old && old->sa_sigaction == on_signal)
        *old = original;
    return result;
}

#define WRAP_SETTER(name)                                                                          \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT sighandler_t name(int number, sighandler_t handler)                                     \
    {                                                                                              \
        if (keeps_default(number, handler))                                                        \
            return SIG_DFL;                                                                        \
        take_back(number);                                                                         \
        return next_##name()(number, handler);                                                     \
    }

WRAP_SETTER(signal)
WRAP_SETTER(bsd_signal)
WRAP_SETTER(sysv_signal)
WRAP_SETTER(__sysv_signal)
WRAP_SETTER(sigset)

static void note_blocking(bool blocks)
{
    KEEPING_ERRNO;
    if (blocks != is_blocking && getpid() == borrower)
        hooks.on_block(is_blocking = blocks);
}

/* `set` and `old` may be the same memory, whatever the standard says. */
static int change_mask(__typeof__(sigprocmask) *next, int how, const sigset_t *set, sigset_t *old)
{
    if (!set || !own_stack.ss_sp || !is_ours())
        return next(how, set, old);
    bool has_ours = sigismember(set, borrowed);
    if (has_ours && (how == SIG_BLOCK || how == SIG_SETMASK))
        note_blocking(true);
    int result = next(how, set, old);
    if (how == (has_ours ? SIG_UNBLOCK : SIG_SETMASK))
        note_blocking(false);
    return result;
}

EXPORT int pthread_sigmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
    return change_mask(next_pthread_sigmask(), how, set, old);
}

/* libunwind blocks all signals twice for each frame. In the handler they are blocked already. */
EXPORT int sigprocmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
    if (is_in_handler)
        return old ? sigfillset(old) : 0;
    return change_mask(next_sigprocmask(), how, set, old);
}
