/* Counts bursts by their places and their position on the grid. Clustering then works on the cells,
 * so neither its time nor its memory grows with the number of bursts. */
#ifndef ANALYZER_PHASES_CELLS_H
#define ANALYZER_PHASES_CELLS_H

#include "analyzer/phases/features.h"
#include "common/map.h"

struct cell {
    place_id before, after;
    grid_position position;
    uint64_t bursts;
    int64_t time_ns;
    uint32_t label; /* 0 for noise */
};

struct cells {
    struct grid grid;
    struct cell *items; /* sorted by places, then position */
    size_t count, capacity;
    struct map index;
    int64_t useful_ns, placed_ns; /* of all bursts, and of those in a cell */
    int64_t outside_ns;           /* of bursts outside the focus */
    struct cell longest_outside;
};

/* `grid` is set. It is made coarser if there would be too many cells for the memory. */
bool cells_survey(const struct trace *trace, const struct focus *focus, struct cells *cells,
                  struct error *error);
void cells_free(struct cells *cells);

static inline uint32_t cells_label(const struct cells *cells, const struct burst *burst)
{
    uint64_t found = map_get(&cells->index, hash_pair(burst->before, burst->after),
                             grid_locate(&cells->grid, burst));
    return found ? cells->items[found - 1].label : 0;
}

#endif
