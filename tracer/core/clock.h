/* The recorder's clock: the processor's counter where it is steady and the same on all cores, else
 * the monotonic clock. Anchors tie its ticks to the system's time. */
#ifndef TRACER_CORE_CLOCK_H
#define TRACER_CORE_CLOCK_H

#include "formats/journal/format.h"

#include <time.h>

extern bool clock_uses_counter;

/* Call once, before the first tick is read. */
void clock_choose(void);

static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline uint64_t clock_ticks(void)
{
#if defined(__x86_64__)
    if (__builtin_expect(clock_uses_counter, 1))
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    if (__builtin_expect(clock_uses_counter, 1)) {
        uint64_t ticks;
        __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
    }
#endif
    return (uint64_t)clock_read_ns(CLOCK_MONOTONIC);
}

struct journal_anchor clock_anchor(void);

/* An anchor far enough from `earlier` to give the rate; it waits a moment if it must. */
struct journal_anchor clock_calibrate(struct journal_anchor earlier, double *ticks_per_ns);

#endif
