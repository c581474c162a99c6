#include "analyzer/export/phase_bursts.h"

#include "analyzer/phases/cells.h"
#include "common/text.h"

static bool list_thread(const struct phases *phases, const struct focus *focus,
                        struct interval_log *log, size_t index, struct error *error)
{
    const struct thread *thread = &log->trace->threads.items[index];
    struct burst_walk walk = burst_walk_of(focus, thread);
    struct cursor cursor = cursor_open(log->trace, thread, error);
    for (struct burst burst; cursor_next(&cursor);) {
        uint32_t label =
            burst_take(&walk, &cursor, &burst) ? cells_label(&phases->cells, &burst) : 0;
        struct interval time = {MAXIMUM(cursor.burst_from_ns, walk.window.from_ns),
                                MINIMUM(cursor.step.enter_ns, walk.window.to_ns)};
        if (label)
            interval_log_append(log, index, (struct logged_interval){time, label - 1});
    }
    return cursor_close(&cursor) && !log->failed;
}

bool phase_bursts_list(const struct phases *phases, const struct focus *focus,
                       struct interval_log *log, struct names *names, struct error *error)
{
    FOR_EACH (const struct phase, phase, phases) {
        char name[300];
        TEXT_PRINT(name, "phase %u%s%s", phase->id, *phase->name ? ": " : "", phase->name);
        names_add(names, name);
    }
    for (size_t i = 0; i < log->trace->threads.count; i++)
        if (thread_computes(log->trace, &log->trace->threads.items[i]) &&
            !list_thread(phases, focus, log, i, error))
            return false;
    return true;
}
