/* Estimates the counters of a thread's short bursts from a sample of them.
 *
 * Reading counters around every short burst would cost too much. So the recorder counts one, leaves
 * out a random number, counts another, and so on (tracer/core/counting.h). Each that it counted
 * stands for those since the one before. Their weighted counts over their weighted time are the
 * rate at which all short bursts are taken to count. Times may be in any unit. */
#ifndef FORMATS_MODEL_SHORT_BURSTS_H
#define FORMATS_MODEL_SHORT_BURSTS_H

#include "formats/model/step.h"

struct short_bursts {
    uint64_t skipped; /* bursts since the last that was counted */
    uint64_t uncounted_time;
    double time, counts[MAX_COUNTERS]; /* weighted */
};

/* `counters` is NULL for a burst that was not counted. Gives the weight of one that was. */
static inline double short_bursts_add(struct short_bursts *bursts, uint64_t time,
                                      const uint64_t *counters, size_t counter_count)
{
    if (!counters) {
        bursts->skipped++;
        bursts->uncounted_time += time;
        return 0;
    }
    double weight = (double)bursts->skipped + 1;
    bursts->skipped = 0;
    bursts->time += weight * (double)time;
    for (size_t i = 0; i < counter_count; i++)
        bursts->counts[i] += weight * (double)counters[i];
    return weight;
}

/* The time that the estimate covers: that of the uncounted bursts, if there is a sample. */
static inline uint64_t short_bursts_estimated_time(const struct short_bursts *bursts)
{
    return bursts->time > 0 ? bursts->uncounted_time : 0;
}

/* What they would have counted. */
static inline double short_bursts_estimate(const struct short_bursts *bursts, size_t counter)
{
    return bursts->time > 0
               ? bursts->counts[counter] / bursts->time * (double)bursts->uncounted_time
               : 0;
}

#endif
