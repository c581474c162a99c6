/* The metrics that compare each run of a series with the smallest. */
#ifndef ANALYZER_METRICS_SCALING_H
#define ANALYZER_METRICS_SCALING_H

#include "analyzer/results/run.h"

/* Sorts the runs by threads, and resolves SCALING_AUTO. */
void scaling_analyze(struct series *series, enum scaling scaling);

/* Weak if the total work grows by more than the square root of the threads. It takes the values of
 * two runs. */
enum scaling scaling_guess(const double *small, const double *large);

/* Sets the speedup, the scalabilities and the global efficiency of `run`. */
void scaling_relate(struct run *run, const struct run *reference, enum scaling scaling);

/* projection.c. Makes series->projection, for `ranks` with as many threads each as the largest run
 * has. */
bool projection_make(struct series *series, uint64_t ranks, struct error *error);

#endif
