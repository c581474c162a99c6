#include "common/progress.h"

#include <stdatomic.h>

static _Atomic(const char *) stage_label;
static atomic_uint_fast64_t stage_total, stage_done;
static _Thread_local bool muted;
static _Thread_local unsigned divisor = 1;

void progress_stage(const char *label, uint64_t total)
{
    if (muted)
        return;
    stage_done = 0;
    stage_total = total / divisor;
    stage_label = label;
}

void progress_add(uint64_t amount)
{
    if (!muted)
        atomic_fetch_add_explicit(&stage_done, amount, memory_order_relaxed);
}

void progress_divide(unsigned parts)
{
    divisor = parts;
}

void progress_mute(bool mute)
{
    muted = mute;
}

const char *progress_peek(double *fraction)
{
    uint64_t done = stage_done, total = stage_total;
    *fraction = done >= total ? 1 : (double)done / (double)total;
    return stage_label;
}
