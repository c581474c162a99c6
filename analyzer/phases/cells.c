#include "analyzer/phases/cells.h"

#include "formats/model/walk.h"

struct survey {
    struct focus focus;
    struct grid grid;
    size_t most;
};

/* The cells of one job, or of all. */
struct surveying {
    const struct survey *survey;
    struct cells cells;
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

static void *start(const struct trace *trace UNUSED, const void *survey)
{
    struct surveying *surveying = allocate(1, sizeof *surveying);
    surveying->survey = survey;
    return surveying;
}

static bool survey_thread(void *state, const struct trace *trace, const struct thread *thread,
                          byte_array *sums UNUSED, struct error *error)
{
    struct surveying *surveying = state;
    const struct survey *survey = surveying->survey;
    struct cells part = surveying->cells;
    struct burst_walk walk = burst_walk_of(&survey->focus, thread);
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    for (bool computes = thread_computes(trace, thread); computes && cursor_next(&cursor);) {
        bool counts = burst_take(&walk, &cursor, &burst) && burst.whole_ns >= survey->grid.least_ns;
        grid_position position = counts ? grid_locate(&survey->grid, &burst) : 0;
        part.useful_ns += burst.useful_ns;
        part.outside_ns += burst.whole_ns - burst.useful_ns;
        if (burst.whole_ns > burst.useful_ns)
            note_outside(&part, (struct cell){burst.before, burst.after,
                                              .time_ns = burst.whole_ns - burst.useful_ns});
        part.placed_ns += position ? burst.useful_ns : 0;
        if (counts)
            add(&part, (struct cell){burst.before, burst.after, position, 1, burst.useful_ns, 0},
                survey->most);
    }
    surveying->cells = part;
    return cursor_close(&cursor);
}

static void finish(void *state, byte_array *sums)
{
    struct surveying *surveying = state;
    BUFFER_PUT(sums, surveying->cells);
    BUFFER_PUT_ARRAY(sums, &surveying->cells);
    cells_free(&surveying->cells);
    free(surveying);
}

static void merge(void *result, const struct thread *thread UNUSED, const void *sums)
{
    struct surveying *surveying = result;
    struct cells *cells = &surveying->cells;
    const struct cells *part = buffer_take(&sums, sizeof *part);
    cells->useful_ns += part->useful_ns;
    cells->placed_ns += part->placed_ns;
    cells->outside_ns += part->outside_ns;
    note_outside(cells, part->longest_outside);
    FOR_EACH_TAKEN (struct cell, cell, &sums)
        add(cells, *cell, surveying->survey->most);
}

static int by_place(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;
    return a->before != b->before ? COMPARE(a->before, b->before)
           : a->after != b->after ? COMPARE(a->after, b->after)
                                  : COMPARE(a->position, b->position);
}

bool cells_survey(const struct trace *trace, const struct focus *focus, struct cells *cells,
                  struct error *error)
{
    /* A cell takes about 128 bytes with its index entry, in the result and in the table of each
     * job. */
    enum { JOBS = 4, CELL_BYTES = (1 + JOBS) * 128 };
    static const struct walk walk = {"clustering",           .most_jobs = JOBS, .start = start,
                                     .visit = survey_thread, .merge = merge,    .finish = finish};
    for (;;) {
        grid_prepare(&cells->grid);
        struct survey survey = {*focus, cells->grid, 2 * trace_memory_share(trace) / CELL_BYTES};
        cells_free(cells);
        struct surveying all = {&survey, *cells};
        bool surveyed = walk_run(trace, &walk, &survey, sizeof survey, &all, error);
        *cells = all.cells;
        if (!surveyed)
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

void cells_put(byte_array *buffer, const struct cells *cells)
{
    BUFFER_PUT(buffer, *cells);
    buffer_put(buffer, cells->items, cells->count * sizeof *cells->items);
    buffer_put(buffer, cells->index.entries, cells->index.capacity * sizeof *cells->index.entries);
}

struct cells cells_view(const void **at)
{
    struct cells cells = *(const struct cells *)buffer_take(at, sizeof cells);
    cells.items = (struct cell *)buffer_take(at, cells.count * sizeof *cells.items);
    cells.index.entries =
        (struct map_entry *)buffer_take(at, cells.index.capacity * sizeof *cells.index.entries);
    return cells;
}
