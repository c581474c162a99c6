#include "formats/model/cursor.h"

#include "formats/base/progress.h"

void cursor_open(struct cursor *cursor, const struct trace *trace, const struct thread *thread,
                 struct error *error)
{
    *cursor = (struct cursor){.trace = trace, .thread = thread, .error = error};
    if (trace->counters.count) {
        cursor->counters = calloc(trace->counters.count, sizeof *cursor->counters);
        cursor->failed = !cursor->counters && !FAIL_MEMORY(error);
    }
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
    if (cursor->failed || cursor->next_block == cursor->thread->blocks.count)
        return false;
    const struct block *block = &cursor->thread->blocks.items[cursor->next_block++];
    const uint8_t *data =
        store_view(&cursor->trace->store, &block->chunk, &cursor->buffer, cursor->error);
    if (!data) {
        cursor->failed = true;
        return false;
    }
    cursor->view = block_view(data);
    cursor->remaining = block->steps;
    cursor->step.leave_ns = cursor->view.header->start_ns;
    progress_add(block->steps);
    return true;
}
