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

struct burst_samples cursor_find_samples(const struct cursor *cursor, struct interval window)
{
    const struct block_view *view = &cursor->view;
    int64_t from_ns = MAXIMUM(cursor->burst_from_ns, window.from_ns);
    size_t first = 0, end = view->header->samples;
    while (first < end) {
        size_t middle = (first + end) / 2;
        if (view->samples[middle].time_ns < from_ns)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < view->header->samples &&
           view->samples[end].time_ns < MINIMUM(cursor->step.enter_ns, window.to_ns))
        end++;
    return (struct burst_samples){view->samples + first, end - first};
}
