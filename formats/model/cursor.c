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
