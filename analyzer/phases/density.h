/* DBSCAN on the cells of a grid, each weighing as much as its bursts. */
#ifndef ANALYZER_PHASES_DENSITY_H
#define ANALYZER_PHASES_DENSITY_H

#include "analyzer/phases/cells.h"

enum { MAX_LABELS = 64 };

struct density {
    int radius;             /* in cells; 0 to have it chosen */
    uint64_t least_bursts;  /* within the radius of a core point; 0 to have it chosen */
    int64_t least_burst_ns; /* NO_TIME to have it chosen */
};

/* Labels the cells from 1, by falling time, and fills in what it chose. */
void density_cluster(struct cells *cells, struct density *density);

/* Renumbers the labels, which are below `count`, by falling time. Clusters with very little time,
 * and all but the first `most`, get label 0. Gives how many are left. */
uint32_t labels_rank(struct cells *cells, size_t count, uint32_t most);

#endif
