#include "tracer/core/core_pace.h"

#include "tracer/core/clock.h"
#include "tracer/core/recorder.h"

/* The ticks of the tests, and below those their number: one word, to be taken at once. */
enum { COUNT_BITS = 24 };
static uint64_t sums;

/* Independent additions, loads and stores. They want all of a core, and so slow down about as much
 * as an application does when it is shared. The empty statement keeps the compiler from folding
 * them. */
__attribute__((noinline, aligned(64))) static void work(int rounds)
{
    static volatile uint64_t memory[8];
    uint64_t a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, step = (uint64_t)rounds;
    for (int i = 0; i < rounds; i++) {
        a += step, b ^= step, c += step, d ^= step, e += step, f ^= step;
        (void)memory[0], (void)memory[1], (void)memory[2];
        memory[7] = step;
        __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
    }
}

void core_pace_test(void)
{
    enum { WARMING_ROUNDS = 100, ROUNDS = 1000, INTERRUPTED_NS = 10000 };
    work(WARMING_ROUNDS);
    uint64_t start = clock_ticks();
    work(ROUNDS);
    uint64_t ticks = clock_ticks() - start;
    if ((double)ticks < INTERRUPTED_NS * recorder.ticks_per_ns)
        __atomic_fetch_add(&sums, ticks << COUNT_BITS | 1, __ATOMIC_RELAXED);
}

uint64_t core_pace_take(void)
{
    uint64_t both = __atomic_exchange_n(&sums, 0, __ATOMIC_RELAXED),
             count = both % (1U << COUNT_BITS);
    return count ? (uint64_t)(1000 * (double)(both >> COUNT_BITS) / (double)count /
                              recorder.ticks_per_ns)
                 : 0;
}
