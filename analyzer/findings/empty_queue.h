/* Finds the times at which a rank has no work on any device, neither running nor launched. What
 * its host does then is what keeps the devices idle. */
#ifndef ANALYZER_FINDINGS_EMPTY_QUEUE_H
#define ANALYZER_FINDINGS_EMPTY_QUEUE_H

#include "formats/model/device_work.h"
#include "simulator/replay/device_call_walk.h"

/* It starts as zeros. Close `work` in the end. */
struct queue_walk {
    struct work_cursor work;
    bool is_open, has_work;
    int64_t busy_until_ns;
};

/* Cuts the next empty piece off the front of `rest`. False if there is none. Successive intervals
 * must not go back in time. */
static inline bool queue_next_empty(struct queue_walk *walk, const struct cursor *cursor,
                                    struct interval *rest, struct interval *piece)
{
    if (!walk->is_open) {
        walk->work = work_cursor_open(cursor->trace, cursor->thread->rank, cursor->error);
        walk->has_work = work_next_launched(&walk->work);
        walk->is_open = true;
        walk->busy_until_ns = INT64_MIN;
    }
    for (;; walk->has_work = work_next_launched(&walk->work)) {
        int64_t next_ns = walk->has_work ? work_order_ns(&walk->work.work) : INT64_MAX;
        *piece = (struct interval){MAXIMUM(rest->from_ns, walk->busy_until_ns),
                                   MINIMUM(rest->to_ns, next_ns)};
        rest->from_ns = MAXIMUM(piece->from_ns, piece->to_ns);
        if (piece->from_ns < piece->to_ns || next_ns >= rest->to_ns)
            return piece->from_ns < piece->to_ns;
        walk->busy_until_ns = MAXIMUM(walk->busy_until_ns, walk->work.work.time.to_ns);
    }
}

/* The part of the burst before the cursor's step that lies in the window. */
static inline struct interval burst_within(const struct cursor *cursor, struct interval window)
{
    return (struct interval){MAXIMUM(cursor->burst_from_ns, window.from_ns),
                             MINIMUM(cursor->step.enter_ns, window.to_ns)};
}

static inline bool rank_has_work(const struct trace *trace, int32_t rank)
{
    return trace_has_devices(trace) && trace->devices.ranks.items[rank].count;
}

#endif
