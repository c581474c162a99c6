#include "formats/model/cursor.h"

#include "common/progress.h"
#include "formats/model/partition.h"

void cursor_open(struct cursor *cursor, const struct trace *trace, const struct thread *thread,
                 struct error *error)
{
    *cursor = (struct cursor){.trace = trace, .thread = thread, .error = error};
    if (trace->counters.count)
        cursor->counters = allocate(trace->counters.count, sizeof *cursor->counters);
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
