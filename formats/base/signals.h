/* A signal handler may call MPI_Finalize or MPI_Abort, and so enter the recorder a second time. So
 * signals wait while it holds a lock that those need. Faults do not: a blocked one kills. */
#ifndef FORMATS_BASE_SIGNALS_H
#define FORMATS_BASE_SIGNALS_H

#include <signal.h>

static inline void signals_hold(sigset_t *before)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t held;
    sigfillset(&held);
    for (unsigned i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&held, faults[i]);
    pthread_sigmask(SIG_BLOCK, &held, before);
}

static inline void signals_release(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

#endif
