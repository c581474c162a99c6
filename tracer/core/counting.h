/* Counters, CPU time and preemptions of the long bursts of each thread that is followed.
 *
 * A reading costs a microsecond or two, and whether a burst is long is known only at its end. So
 * the start is read only where a long burst is expected: where one followed the same call site, the
 * same number of calls after the last long one. A burst that nobody expected goes uncounted. */
#ifndef TRACER_CORE_COUNTING_H
#define TRACER_CORE_COUNTING_H

#include "tracer/core/recorder.h"

enum { COUNTING_GUESSES = 1024 };

struct counting {
    size_t count;
    bool (*read)(struct counting *counting); /* fills `reading` */
    uint64_t read_ticks;                     /* when `reading` was taken; 0 for never */
    uint32_t calls_since_long, guess, site_guess;
    uint8_t expects_long[COUNTING_GUESSES];
    uint16_t site_credit[COUNTING_GUESSES]; /* readings that missed bursts have paid for */
    uint64_t reading[MAX_COUNTERS], burst[MAX_COUNTERS];
};

void counting_init(struct counting *counting, size_t count, bool (*read)(struct counting *));

const uint64_t *counting_end_long_burst(struct counting *counting, uint64_t from_ticks,
                                        uint64_t now);

/* Returns the time after it. */
uint64_t counting_read(struct counting *counting);

static inline void counting_forget(struct counting *counting)
{
    counting->read_ticks = 0;
}

/* The counts of the burst that ends now, or NULL. */
static inline const uint64_t *counting_enter(struct counting *counting, uint64_t from_ticks,
                                             uint64_t now)
{
    if (UNLIKELY(now - from_ticks >= recorder.counter_ticks))
        return counting_end_long_burst(counting, from_ticks, now);
    counting->expects_long[counting->guess] >>= 1;
    return NULL;
}

/* Returns when the next burst starts. */
static inline uint64_t counting_leave(struct counting *counting, uint32_t site,
                                      uint64_t enter_ticks, uint64_t now)
{
    counting->site_guess = site % COUNTING_GUESSES;
    counting->guess = (site * 37 + ++counting->calls_since_long) % COUNTING_GUESSES;
    uint16_t *credit = &counting->site_credit[counting->site_guess];
    if (!UNLIKELY(counting->expects_long[counting->guess] | *credit ||
                  now - enter_ticks >= recorder.counter_ticks))
        return now;
    *credit = (uint16_t)(*credit - (*credit > 0));
    return counting_read(counting);
}

#endif
