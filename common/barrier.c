#include "common/barrier.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Some tens of microseconds. */
enum { SPINS = 2000 };

static void wake_sleepers(struct barrier *barrier)
{
    if (barrier->sleepers)
        syscall(SYS_futex, &barrier->arrivals, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    for (int i = 0; i < 32; i++)
        __asm__ volatile("");
#endif
}

bool barrier_wait(struct barrier *barrier, unsigned arrivals)
{
    unsigned seen = ++barrier->arrivals;
    if (seen == arrivals)
        wake_sleepers(barrier);
    /* The count wraps around, so the difference is compared. */
    for (unsigned spins = 0; (int)(seen - arrivals) < 0 && !barrier->cancelled; spins++) {
        if (spins < SPINS) {
            relax();
        } else {
            barrier->sleepers++;
            syscall(SYS_futex, &barrier->arrivals, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
            barrier->sleepers--;
        }
        seen = barrier->arrivals;
    }
    return !barrier->cancelled;
}

void barrier_cancel(struct barrier *barrier)
{
    barrier->cancelled = true;
    barrier->arrivals++; /* so that a thread which is about to sleep does not */
    wake_sleepers(barrier);
}
