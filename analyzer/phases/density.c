#include "analyzer/phases/density.h"

#include "common/heap.h"

/* Shares of the useful time, or of the bursts. */
#define FILTERED_SHARE 0.005
#define CORE_TIME_SHARE 0.002
#define CORE_BURST_SHARE 0.005
#define SLIGHT_SHARE 0.002
#define MAJOR_SHARE 0.02
#define WANTED_COVERAGE 0.97

/* What DBSCAN clusters: the cells at one position. With grid.by_site only those between the same
 * places. */
struct point {
    uint64_t group;
    grid_position position;
    uint64_t bursts;
    int64_t time_ns;
    uint32_t label;
    bool core;
};

struct space {
    struct cells *cells;
    const struct density *density;
    ARRAY(struct point) points;
    struct map index;
    ARRAY(int64_t) offsets; /* to the neighbours, nearest first */
    id_array stack;
    uint64_t bursts;
};

static uint64_t group_of(const struct cells *cells, const struct cell *cell)
{
    return cells->grid.by_site ? hash_pair(cell->before, cell->after) : 0;
}

static int64_t mean_ns(const struct cell *cell)
{
    return cell->time_ns / (int64_t)cell->bursts;
}

/* The greatest power of two, in nanoseconds, such that all shorter bursts together take a
 * negligible share. */
static int64_t choose_filter(const struct cells *cells)
{
    double below_ns[64] = {0}, sum_ns = 0;
    FOR_EACH (const struct cell, cell, cells)
        if (cell->position)
            below_ns[63 - __builtin_clzll((uint64_t)mean_ns(cell) | 1)] += (double)cell->time_ns;
    int octave = 0;
    while (octave < 62 && (sum_ns += below_ns[octave]) <= FILTERED_SHARE * (double)cells->placed_ns)
        octave++;
    return INT64_C(1) << octave;
}

static struct point *find(const struct space *space, uint64_t group, grid_position position)
{
    uint64_t found = map_get(&space->index, group, position);
    return found ? &space->points.items[found - 1] : NULL;
}

static void add_points(struct space *space)
{
    FOR_EACH (const struct cell, cell, space->cells) {
        uint64_t group = group_of(space->cells, cell);
        if (!cell->position || mean_ns(cell) < space->density->least_burst_ns)
            continue;
        if (!find(space, group, cell->position)) {
            ARRAY_PUSH(&space->points, (struct point){.group = group, .position = cell->position});
            map_put(&space->index, group, cell->position, space->points.count);
        }
        struct point *point = find(space, group, cell->position);
        point->bursts += cell->bursts;
        point->time_ns += cell->time_ns;
        space->bursts += cell->bursts;
    }
}

static void list_offsets(struct space *space, int radius)
{
    int reach[MAX_FEATURES] = {0};
    heap nearest = {0};
    for (size_t i = 0; i < space->cells->grid.count; i++)
        reach[i] = radius;
    for (int64_t x = -reach[0]; x <= reach[0]; x++)
        for (int64_t y = -reach[1]; y <= reach[1]; y++)
            for (int64_t z = -reach[2]; z <= reach[2]; z++)
                if (x * x + y * y + z * z <= (int64_t)radius * (radius + 1))
                    heap_push(&nearest, x * x + y * y + z * z, x + y * 65536 + z * 65536 * 65536);
    space->offsets.count = 0;
    while (nearest.count)
        ARRAY_PUSH(&space->offsets, heap_pop(&nearest).value);
    ARRAY_FREE(&nearest);
}

static struct point *neighbour(const struct space *space, const struct point *point, size_t offset)
{
    return find(space, point->group, point->position + (uint64_t)space->offsets.items[offset]);
}

static bool is_core(const struct space *space, const struct point *point)
{
    uint64_t given = space->density->least_bursts, bursts = 0;
    double least_bursts = given ? (double)given : fmax(CORE_BURST_SHARE * (double)space->bursts, 4);
    double lacking_ns = given ? INFINITY : CORE_TIME_SHARE * (double)space->cells->placed_ns;
    for (size_t i = 0; i < space->offsets.count; i++) {
        const struct point *other = neighbour(space, point, i);
        if (other && ((double)(bursts += other->bursts) >= least_bursts ||
                      (lacking_ns -= (double)other->time_ns) <= 0))
            return true;
    }
    return false;
}

static void grow(struct space *space, uint32_t seed, uint32_t label)
{
    space->points.items[seed].label = label;
    space->stack.items[space->stack.count++] = seed;
    while (space->stack.count) {
        const struct point *point = &space->points.items[space->stack.items[--space->stack.count]];
        for (size_t i = 0; i < space->offsets.count; i++) {
            struct point *other = neighbour(space, point, i);
            if (other && other->core && !other->label) {
                other->label = label;
                space->stack.items[space->stack.count++] = (uint32_t)(other - space->points.items);
            }
        }
    }
}

/* Gives the number of clusters. A border point goes with its nearest core. */
static uint32_t cluster(struct space *space, int radius)
{
    uint32_t labels = 0;
    list_offsets(space, radius);
    FOR_EACH (struct point, point, &space->points) {
        point->core = is_core(space, point);
        point->label = 0;
    }
    FOR_EACH (struct point, point, &space->points)
        if (point->core && !point->label)
            grow(space, (uint32_t)(point - space->points.items), ++labels);
    FOR_EACH (struct point, point, &space->points) {
        for (size_t i = 0; !point->label && i < space->offsets.count; i++) {
            const struct point *other = neighbour(space, point, i);
            point->label = other && other->core ? other->label : 0;
        }
    }
    FOR_EACH (struct cell, cell, space->cells) {
        const struct point *point = find(space, group_of(space->cells, cell), cell->position);
        cell->label = point && mean_ns(cell) >= space->density->least_burst_ns ? point->label : 0;
    }
    return labels_rank(space->cells, (size_t)labels + 1, MAX_LABELS);
}

uint32_t labels_rank(struct cells *cells, size_t count, uint32_t most)
{
    int64_t *values = allocate(count, sizeof *values);
    heap longest = {0};
    uint32_t kept = 0;
    for (size_t i = 0; i < cells->count; i++)
        values[cells->items[i].label] += cells->items[i].time_ns;
    for (size_t label = 0; label < count; label++) {
        if (label && (double)values[label] > SLIGHT_SHARE * (double)cells->placed_ns)
            heap_push(&longest, -values[label], (int64_t)label);
        values[label] = 0;
    }
    while (kept < most && longest.count)
        values[heap_pop(&longest).value] = ++kept;
    for (size_t i = 0; i < cells->count; i++)
        cells->items[i].label = (uint32_t)values[cells->items[i].label];
    ARRAY_FREE(&longest);
    free(values);
    return kept;
}

/* The share of the time that the largest clusters cover. `major` counts those of at least
 * MAJOR_SHARE. */
static double judge(const struct cells *cells, size_t *major)
{
    double shares[MAX_LABELS + 1] = {0}, coverage = 0;
    for (size_t i = 0; i < cells->count; i++)
        shares[cells->items[i].label] += (double)cells->items[i].time_ns / (double)cells->placed_ns;
    *major = 0;
    for (size_t label = 1; label <= MAX_PHASES; label++) {
        coverage += shares[label];
        *major += shares[label] >= MAJOR_SHARE;
    }
    return coverage;
}

/* The radius grows until the clusters cover enough, but not so far that large ones fuse. */
static void choose_radius(struct space *space, int *radius)
{
    static const int ladder[] = {3, 4, 6, 9};
    size_t most_major = 0, major;
    for (size_t i = 0; i < COUNT_OF(ladder) - (space->cells->grid.count > 2 ? 2 : 0); i++) {
        uint32_t count = cluster(space, ladder[i]);
        double coverage = judge(space->cells, &major);
        if (major < most_major) {
            cluster(space, *radius);
            return;
        }
        *radius = ladder[i];
        most_major = count <= MAX_PHASES ? major : 0;
        if (coverage >= WANTED_COVERAGE)
            break;
    }
}

void density_cluster(struct cells *cells, struct density *density)
{
    struct space space = {.cells = cells, .density = density};
    if (density->least_burst_ns == NO_TIME)
        density->least_burst_ns = choose_filter(cells);
    add_points(&space);
    ARRAY_RESERVE(&space.stack, space.points.count + 1);
    if (density->radius)
        cluster(&space, density->radius);
    else
        choose_radius(&space, &density->radius);
    ARRAY_FREE(&space.points);
    ARRAY_FREE(&space.offsets);
    ARRAY_FREE(&space.stack);
    map_free(&space.index);
}
