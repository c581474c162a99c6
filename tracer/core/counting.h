/* Decides when a thread's counters are read, so that its long bursts get counts.
 *
 * A reading costs a microsecond or two, too much for every call, and whether a burst is long is
 * known only at its end. So counters are read at the start of a burst only after a long call, or
 * where a long burst is predicted: one has followed the same call site before, the same number of
 * calls after the previous long burst. A long burst that was not predicted gets no counts, unless
 * the last reading is recent.
 *
 * With hardware counters, a random sample of the other bursts is counted too, about one in a
 * millisecond. formats/model/short_bursts.h makes totals of it. */
#ifndef TRACER_CORE_COUNTING_H
#define TRACER_CORE_COUNTING_H

#include "tracer/core/recorder.h"

enum { COUNTING_SLOTS = 1024 };

struct counting {
    size_t count;
    bool (*read)(struct counting *counting); /* fills `reading` */
    uint64_t read_ticks; /* when `reading` was taken; 0 if it must not be used */
    uint32_t calls_since_long;
    uint32_t slot, site_slot;             /* of the last call, in the next two tables */
    uint8_t expects_long[COUNTING_SLOTS]; /* nonzero predicts one; each short burst takes a bit */
    uint16_t site_credit[COUNTING_SLOTS]; /* calls still to be read after an unpredicted burst */
    uint64_t reading[MAX_COUNTERS], burst[MAX_COUNTERS];

    bool samples, is_sampled;      /* the second is about the burst under way */
    uint64_t countdown;            /* bursts until the next of the sample */
    uint64_t stride, stride_ticks; /* what it was set to, and when */
    uint64_t random;
    uint64_t due_ticks;              /* when a reading is due, to keep the last one recent */
    uint64_t long_ticks;             /* when the last long burst ended */
    uint64_t overhead[MAX_COUNTERS]; /* what two readings count between them */

    /* The counts and the length of the last stretch between two readings that held only short
     * bursts and calls. Its rate is taken for the time before an unpredicted long burst. */
    uint64_t stretch[MAX_COUNTERS], stretch_ticks;
};

void counting_init(struct counting *counting, size_t count, bool (*read)(struct counting *));

/* Call it once the counters can be read. */
void counting_start_sampling(struct counting *counting);

/* The rare paths of counting_enter and counting_leave. */
uint64_t counting_read_when_due(struct counting *counting, uint64_t enter_ticks, uint64_t now);
const uint64_t *counting_end_sample(struct counting *counting, uint64_t from_ticks, uint64_t now);
const uint64_t *counting_end_long_burst(struct counting *counting, uint64_t from_ticks,
                                        uint64_t now);

/* Reads the counters, and returns the time afterwards. */
uint64_t counting_read(struct counting *counting);

/* On entering a call: the counts of the burst that ends now, or NULL. */
static inline const uint64_t *counting_enter(struct counting *counting, uint64_t from_ticks,
                                             uint64_t now)
{
    if (UNLIKELY(now - from_ticks >= recorder.counter_ticks))
        return counting_end_long_burst(counting, from_ticks, now);
    counting->expects_long[counting->slot] >>= 1;
    return UNLIKELY(counting->is_sampled) ? counting_end_sample(counting, from_ticks, now) : NULL;
}

/* On leaving a call: reads the counters if that seems worthwhile, and returns the time at which the
 * next burst starts. */
static inline uint64_t counting_leave(struct counting *counting, uint32_t site,
                                      uint64_t enter_ticks, uint64_t now)
{
    counting->site_slot = site % COUNTING_SLOTS;
    counting->slot = (site * 37 + ++counting->calls_since_long) % COUNTING_SLOTS;
    if (UNLIKELY(--counting->countdown == 0 || now >= counting->due_ticks))
        return counting_read_when_due(counting, enter_ticks, now);
    uint16_t *credit = &counting->site_credit[counting->site_slot];
    if (!UNLIKELY(counting->expects_long[counting->slot] | *credit ||
                  now - enter_ticks >= recorder.counter_ticks))
        return now;
    *credit = (uint16_t)(*credit - (*credit > 0));
    return counting_read(counting);
}

/* The same for a call that is merged with the one before. A run of those is one call for the
 * prediction. Any of them may be its last, but only the first few are worth a reading. */
static inline uint64_t counting_leave_merged(struct counting *counting, uint64_t calls_before,
                                             uint64_t enter_ticks, uint64_t now)
{
    enum { MOST_READINGS = 16 };
    counting->is_sampled = false;
    return now - enter_ticks >= recorder.counter_ticks ||
                   (calls_before < MOST_READINGS && counting->expects_long[counting->slot])
               ? counting_read(counting)
               : now;
}

#endif
