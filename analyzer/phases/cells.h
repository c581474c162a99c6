/* Sorts the bursts of a run into the cells of a grid. */
#ifndef ANALYZER_PHASES_CELLS_H
#define ANALYZER_PHASES_CELLS_H

#include "analyzer/phases/features.h"
#include "common/buffer.h"

/* cells->grid must be set. It is made coarser if there would be too many cells for the memory. */
bool cells_survey(const struct trace *trace, const struct focus *focus, struct cells *cells,
                  struct error *error);

/* For the input of a walk or a replay. The view lies in the buffer, and must not be changed. */
void cells_put(byte_array *buffer, const struct cells *cells);
struct cells cells_view(const void **at);

/* The label of the burst's phase, or 0. */
__attribute__((always_inline)) static inline uint32_t cells_label(const struct cells *cells,
                                                                  const struct burst *burst)
{
    uint64_t found = map_get(&cells->index, hash_pair(burst->before, burst->after),
                             grid_locate(&cells->grid, burst));
    return found && burst->whole_ns >= cells->grid.least_ns ? cells->items[found - 1].label : 0;
}

#endif
