#include "tracer/core/counting.h"

#include "tracer/core/clock.h"

#include <string.h>

void counting_init(struct counting *counting, size_t count, bool (*read)(struct counting *))
{
    *counting = (struct counting){.count = count, .read = read};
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

RARELY const uint64_t *counting_end_long_burst(struct counting *counting, uint64_t from_ticks,
                                               uint64_t now)
{
    /* A reading from before the burst will do, if by no more than 1/STALENESS of its length. */
    enum { STALENESS = 64, TRIES = 3 };
    uint64_t length_ticks = now - from_ticks;
    bool counted =
        counting->read_ticks && counting->read_ticks + length_ticks / STALENESS >= from_ticks;
    counting->expects_long[counting->slot] = (1 << TRIES) - 1;
    counting->calls_since_long = 0;
    if (!counted) {
        counting->site_credit[counting->site_slot] =
            (uint16_t)MINIMUM(length_ticks / recorder.counter_ticks, UINT16_MAX);
        return NULL;
    }
    memcpy(counting->burst, counting->reading, sizeof counting->burst);
    counting_read(counting);
    for (size_t i = 0; i < counting->count; i++)
        counting->burst[i] = counting->reading[i] > counting->burst[i]
                                 ? counting->reading[i] - counting->burst[i]
                                 : 0;
    return counting->read_ticks ? counting->burst : NULL;
}
