#include "tracer/core/counting.h"

#include "common/map.h"
#include "tracer/core/clock.h"

#include <string.h>

void counting_init(struct counting *counting, size_t count, bool (*read)(struct counting *))
{
    *counting = (struct counting){
        .count = count, .read = read, .countdown = UINT64_MAX, .due_ticks = UINT64_MAX};
    memset(counting->expects_long, 1, sizeof counting->expects_long);
}

RARELY uint64_t counting_read(struct counting *counting)
{
    WITHOUT_CANCELLING;
    KEEPING_ERRNO;
    bool read = counting->read(counting);
    uint64_t now = clock_ticks();
    counting->read_ticks = read ? now : 0;
    return now;
}

/* Fills `counts` with those since the last reading, and gives them; or NULL. */
static uint64_t *read_growth(struct counting *counting, uint64_t counts[MAX_COUNTERS])
{
    memcpy(counts, counting->reading, sizeof counting->reading);
    counting_read(counting);
    for (size_t i = 0; i < counting->count; i++)
        counts[i] = counting->reading[i] - MINIMUM(counts[i], counting->reading[i]);
    return counting->read_ticks ? counts : NULL;
}

void counting_start_sampling(struct counting *counting)
{
    enum { TRIES = 8 };
    uint64_t read_ticks = counting->read_ticks;
    memset(counting->overhead, 0xFF, sizeof counting->overhead);
    counting_read(counting);
    for (size_t attempt = 0; attempt < TRIES; attempt++) {
        const uint64_t *counts = read_growth(counting, counting->burst);
        for (size_t i = 0; i < counting->count; i++)
            counting->overhead[i] = counts ? MINIMUM(counting->overhead[i], counts[i]) : 0;
    }
    counting->samples = true;
    counting->countdown = counting->stride = 1;
    counting->random = counting->stride_ticks = clock_ticks();
    counting->read_ticks = read_ticks ? counting->read_ticks : 0;
}

enum { SAMPLE_PERIOD_NS = 1000000, READING_PERIOD_NS = 500000 };

/* A stride is chosen before any of its bursts is seen, which keeps the sample free of bias. Its
 * mean follows the recent rate of calls. */
static void choose_stride(struct counting *counting, uint64_t now)
{
    enum { MOST_MEAN = 4096 };
    uint64_t mean = (counting->stride - counting->countdown) * recorder_ticks(SAMPLE_PERIOD_NS) /
                    MAXIMUM(now - MINIMUM(counting->stride_ticks, now), 1);
    counting->random = hash_pair(counting->random, 1);
    counting->countdown = counting->stride =
        1 + counting->random % (2 * CLAMP(mean, 1, MOST_MEAN) - 1);
    counting->stride_ticks = now;
}

RARELY uint64_t counting_read_when_due(struct counting *counting, uint64_t enter_ticks,
                                       uint64_t now)
{
    counting->is_sampled = counting->countdown == 0;
    /* A stride that was chosen for dense calls must not leave a slower phase unsampled. */
    if (counting->is_sampled || now > counting->stride_ticks + 4 * recorder_ticks(SAMPLE_PERIOD_NS))
        choose_stride(counting, now);
    uint64_t since_ticks = counting->read_ticks;
    bool is_stretch = since_ticks > counting->long_ticks &&
                      now > since_ticks + recorder_ticks(READING_PERIOD_NS / 2) &&
                      now - enter_ticks < recorder.counter_ticks;
    if (is_stretch)
        counting->stretch_ticks =
            read_growth(counting, counting->stretch) ? counting->read_ticks - since_ticks : 0;
    else
        counting_read(counting);
    now = MAXIMUM(now, counting->read_ticks);
    counting->due_ticks = now + recorder_ticks(READING_PERIOD_NS);
    return now;
}

RARELY const uint64_t *counting_end_sample(struct counting *counting, uint64_t from_ticks,
                                           uint64_t now)
{
    /* The burst may have ended a while ago, as when its call had to be unwound. */
    enum { LATE_NS = 1000 };
    counting->is_sampled = false;
    uint64_t *counts =
        counting->read_ticks >= from_ticks && now > from_ticks &&
                clock_ticks() - now < recorder_ticks(LATE_NS) + (now - from_ticks) / 16
            ? read_growth(counting, counting->burst)
            : NULL;
    for (size_t i = 0; counts && i < counting->count; i++)
        counts[i] -= MINIMUM(counts[i], counting->overhead[i]);
    return counts;
}

RARELY const uint64_t *counting_end_long_burst(struct counting *counting, uint64_t from_ticks,
                                               uint64_t now)
{
    /* A reading from before the burst will do, if by no more than 1/STALENESS of its length. All
     * of it will do where what came in between can be taken to be like the last such stretch. */
    enum { STALENESS = 64, TRIES = 3 };
    uint64_t length_ticks = now - from_ticks,
             stale_ticks = from_ticks - MINIMUM(counting->read_ticks, from_ticks);
    bool is_estimated = counting->stretch_ticks && counting->read_ticks > counting->long_ticks,
         counted =
             counting->read_ticks && stale_ticks <= length_ticks / (is_estimated ? 1 : STALENESS);
    counting->long_ticks = now;
    counting->expects_long[counting->slot] = (1 << TRIES) - 1;
    counting->calls_since_long = 0;
    counting->is_sampled = false;
    if (!counted) {
        counting->site_credit[counting->site_slot] =
            (uint16_t)MINIMUM(length_ticks / recorder.counter_ticks, UINT16_MAX);
        return NULL;
    }
    uint64_t *counts = read_growth(counting, counting->burst);
    for (size_t i = 0; counts && is_estimated && i < counting->count; i++) {
        double rate = (double)counting->stretch[i] / (double)counting->stretch_ticks;
        counts[i] -= MINIMUM(counts[i], (uint64_t)(rate * (double)stale_ticks));
    }
    return counts;
}
