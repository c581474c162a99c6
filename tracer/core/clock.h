/* The recorder's clock, whose unit is the tick: the processor's cycle counter where that is steady
 * and the same on all cores, else the monotonic clock. */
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

struct clock_reference clock_take_reference(void);

/* Measures the rate of ticks since `earlier`, waiting until 2 ms have passed, and gives the
 * reference that it ended with. */
struct clock_reference clock_calibrate(struct clock_reference earlier, double *ticks_per_ns);

#endif
