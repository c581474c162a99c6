/* The metrics that compare each run of a series with the smallest. */
#ifndef ANALYZER_METRICS_SCALING_H
#define ANALYZER_METRICS_SCALING_H

#include "analyzer/results/metrics.h"

/* Sorts the runs by threads, and resolves SCALING_AUTO. */
void scaling_analyze(struct series *series, enum scaling scaling);

/* Its two steps: from the metrics of two runs, and for one run. */
enum scaling scaling_guess(const double *small, const double *large);
void scaling_relate(struct run *run, const struct run *reference, enum scaling scaling);

#endif
