#include "analyzer/phases/cells.h"

#include "common/parallel.h"
#include "common/progress.h"

struct survey {
    const struct trace *trace;
    const struct focus *focus;
    const struct grid *grid;
    size_t most;
    struct cells parts[4]; /* one per worker */
};

/* Takes no new cell once there are more than `most`. The caller sees that from the count, and
 * starts again with a coarser grid. */
static inline void add(struct cells *cells, struct cell cell, size_t most)
{
    struct map_entry *entry =
        map_place(&cells->index, hash_pair(cell.before, cell.after), cell.position);
    if (entry->value) {
        cells->items[entry->value - 1].bursts += cell.bursts;
        cells->items[entry->value - 1].time_ns += cell.time_ns;
    } else if (cells->count <= most) {
        ARRAY_PUSH(cells, cell);
        map_fill(&cells->index, entry, cells->count);
    }
}

static void note_outside(struct cells *cells, struct cell burst)
{
    const struct cell *longest = &cells->longest_outside;
    if (burst.time_ns > longest->time_ns ||
        (burst.time_ns == longest->time_ns &&
         hash_pair(burst.before, burst.after) > hash_pair(longest->before, longest->after)))
        cells->longest_outside = burst;
}

static bool survey_thread(void *context, size_t index, unsigned worker, struct error *error)
{
    struct survey *survey = context;
    const struct thread *thread = &survey->trace->threads.items[index];
    struct cells part = survey->parts[worker];
    struct burst_walk walk = burst_walk_of(survey->focus, thread);
    struct burst burst;
    struct cursor cursor = cursor_open(survey->trace, thread, error);
    while (thread_computes(survey->trace, thread) && cursor_next(&cursor)) {
        grid_position position =
            burst_take(&walk, &cursor, &burst) ? grid_locate(survey->grid, &burst) : 0;
        part.useful_ns += burst.useful_ns;
        part.outside_ns += burst.whole_ns - burst.useful_ns;
        if (burst.whole_ns > burst.useful_ns)
            note_outside(&part, (struct cell){burst.before, burst.after,
                                              .time_ns = burst.whole_ns - burst.useful_ns});
        part.placed_ns += position ? burst.useful_ns : 0;
        if (position)
            add(&part, (struct cell){burst.before, burst.after, position, 1, burst.useful_ns, 0},
                survey->most);
    }
    survey->parts[worker] = part;
    return cursor_close(&cursor);
}

static int by_place(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;
    return a->before != b->before ? COMPARE(a->before, b->before)
           : a->after != b->after ? COMPARE(a->after, b->after)
                                  : COMPARE(a->position, b->position);
}

static bool survey_once(struct survey *survey, struct cells *cells, struct error *error)
{
    unsigned jobs = MINIMUM(survey->trace->storage.resources.jobs, COUNT_OF(survey->parts));
    progress_stage("clustering", trace_steps(survey->trace));
    bool surveyed = parallel_for(survey->trace->threads.count, jobs, survey_thread, survey, error);
    for (struct cells *part = survey->parts; part < survey->parts + jobs; part++) {
        cells->useful_ns += part->useful_ns;
        cells->placed_ns += part->placed_ns;
        cells->outside_ns += part->outside_ns;
        note_outside(cells, part->longest_outside);
        for (size_t i = 0; i < part->count; i++)
            add(cells, part->items[i], survey->most);
        cells_free(part);
    }
    return surveyed;
}

bool cells_survey(const struct trace *trace, const struct focus *focus, struct cells *cells,
                  struct error *error)
{
    /* A cell takes about 128 bytes with its index entry, in the result and in each of four threads'
     * tables. */
    enum { CELL_BYTES = 5 * 128 };
    struct survey survey = {trace, focus, &cells->grid, 2 * trace_memory_share(trace) / CELL_BYTES};
    for (;;) {
        cells_free(cells);
        if (!survey_once(&survey, cells, error))
            return false;
        if (cells->count <= survey.most)
            break;
        if (cells->grid.cells_per_e[0] < 1)
            return FAIL(error, "its bursts lie between too many different calls for --memory");
        for (size_t i = 0; i < cells->grid.count; i++)
            cells->grid.cells_per_e[i] /= 2;
    }
    ARRAY_SORT(cells, by_place);
    for (size_t i = 0; i < cells->count; i++)
        map_find(&cells->index, hash_pair(cells->items[i].before, cells->items[i].after),
                 cells->items[i].position)
            ->value = i + 1;
    return true;
}
