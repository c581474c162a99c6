/* Extends the factors of a series to a size that was not run. doc/simulation.md gives the method.
 */
#ifndef ANALYZER_METRICS_PROJECTION_H
#define ANALYZER_METRICS_PROJECTION_H

#include "analyzer/results/run.h"

/* Makes series->projection, for `ranks` with as many threads each as the largest run has. */
bool projection_make(struct series *series, uint64_t ranks, struct error *error);

#endif
