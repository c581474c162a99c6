#include "formats/model/cursor.h"

#include "common/progress.h"
#include "formats/model/partition.h"

struct cursor cursor_open(const struct trace *trace, const struct thread *thread,
                          struct error *error)
{
    size_t count = trace->counters.count;
    uint64_t *counters = count ? allocate(count, sizeof *counters) : NULL;
    return (struct cursor){.trace = trace, .thread = thread, .error = error, .counters = counters};
}

bool cursor_close(struct cursor *cursor)
{
    free(cursor->counters);
    cursor->counters = NULL;
    ARRAY_FREE(&cursor->buffer);
    return !cursor->failed;
}

bool cursor_load_block(struct cursor *cursor)
{
    if (cursor->failed || cursor->next_block == thread_block_count(cursor->thread))
        return false;
    const uint8_t *data = thread_block(cursor->trace, cursor->thread, cursor->next_block++,
                                       &cursor->buffer, cursor->error);
    if (!data) {
        cursor->failed = true;
        return false;
    }
    cursor->view = block_view(data);
    cursor->remaining = cursor->view.header->steps;
    cursor->step.leave_ns = cursor->view.header->start_ns;
    progress_add(cursor->remaining);
    return true;
}

/* The index of the block's first sample from that time on. */
static size_t first_sample_from(const struct block_view *view, int64_t time_ns)
{
    size_t low = 0, high = view->header->samples;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (view->samples[middle].time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct burst_samples cursor_samples(const struct cursor *cursor, struct interval window)
{
    const struct block_view *view = &cursor->view;
    size_t first = first_sample_from(view, MAXIMUM(cursor->burst_from_ns, window.from_ns)),
           end = first;
    while (end < view->header->samples &&
           view->samples[end].time_ns < MINIMUM(cursor->step.enter_ns, window.to_ns))
        end++;
    return (struct burst_samples){view->samples + first, end - first};
}
