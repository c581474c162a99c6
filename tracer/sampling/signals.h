/* Borrows a signal for the sampling timers, and gives it back the moment that the application wants
 * it.
 *
 * It is a real-time signal from near the top that has no handler. Programs and libraries count
 * theirs from the bottom, and have uses for all the named ones: PETSc takes even SIGURG. */
#ifndef TRACER_SAMPLING_SIGNALS_H
#define TRACER_SAMPLING_SIGNALS_H

#include "common/error.h"

#include <signal.h>
#include <time.h>

/* All three must be safe in a signal handler. */
struct signal_hooks {
    void (*on_timer)(const ucontext_t *context);
    void (*on_return)(void); /* must stop all timers */
    /* Before the calling thread blocks the signal, and after it has unblocked it. Its timer must
     * rest in between: the application could meet a pending signal in sigwait, or in a call like
     * ppoll. */
    void (*on_block)(bool is_blocked);
};

bool signals_take(struct signal_hooks hooks, struct error *why);
void signals_give_back(void);

/* Whether they were given back because of the application. */
bool signals_are_taken_back(void);

/* Makes a timer on the calling thread's CPU clock. From here to signals_end_thread the signal is
 * handled on `stack`, unless the application sets another. The thread's own may be nearly full, or
 * be a small one of a coroutine. */
bool signals_start_thread(timer_t *timer, stack_t stack, bool *is_blocked);
void signals_end_thread(void);

#endif
