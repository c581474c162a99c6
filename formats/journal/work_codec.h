/* How a journal stores what a device did. The writer and the reader share it. */
#ifndef FORMATS_JOURNAL_WORK_CODEC_H
#define FORMATS_JOURNAL_WORK_CODEC_H

#include "formats/model/number.h"

/* A struct device_work, in ticks and with the journal's own ids. It never starts before its launch.
 */
struct journal_work {
    uint64_t launch_ticks; /* 0 if the call that launched it was not recorded */
    uint64_t start_ticks, end_ticks;
    uint64_t bytes;
    uint32_t kind, routine, site, thread;
};

enum {
    JOURNAL_WORK_MOST_BYTES = 9 * NUMBER_BYTES,
    JOURNAL_WORK_PLAIN_BYTES = 48, /* what one counts for, where records count by plain size */
};

/* `last_ticks` is the start of the one before it in the chunk, or else of the main thread. */
static inline uint8_t *journal_work_put(uint8_t *at, const struct journal_work *work,
                                        uint64_t last_ticks)
{
    at = number_put(at, 2 * work->kind + (work->launch_ticks != 0));
    at = number_put(at, number_of_signed((int64_t)(work->start_ticks - last_ticks)));
    at = number_put(at, work->end_ticks - work->start_ticks);
    at = number_put(at, work->routine);
    at = number_put(at, work->bytes);
    if (!work->launch_ticks)
        return at;
    at = number_put(at, work->start_ticks - work->launch_ticks);
    at = number_put(at, work->site);
    return number_put(at, work->thread);
}

static inline struct journal_work journal_work_get(const uint8_t **at, uint64_t last_ticks)
{
    uint64_t head = number_get(at);
    struct journal_work work = {.kind = (uint32_t)(head / 2)};
    work.start_ticks = last_ticks + (uint64_t)number_to_signed(number_get(at));
    work.end_ticks = work.start_ticks + number_get(at);
    work.routine = (uint32_t)number_get(at);
    work.bytes = number_get(at);
    if (head % 2) {
        work.launch_ticks = work.start_ticks - number_get(at);
        work.site = (uint32_t)number_get(at);
        work.thread = (uint32_t)number_get(at);
    }
    return work;
}

#endif
