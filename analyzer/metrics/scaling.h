/* The metrics that compare each run of a series with the reference. */
#ifndef ANALYZER_METRICS_SCALING_H
#define ANALYZER_METRICS_SCALING_H

#include "analyzer/results/run.h"

/* By threads. Runs of one size keep the order in which they were named. */
void scaling_sort(struct series *series);

/* Resolves SCALING_AUTO, and relates all runs to the reference. The series must be sorted, and have
 * its titles. With `has_workloads`, those of its runs may be in any unit. */
void scaling_analyze(struct series *series, enum scaling scaling);

/* Call it with the values of each run, starting from SCALING_AUTO. It ends as SCALING_WEAK only if
 * each larger run has at least 90% as much work for a thread as the smallest. */
enum scaling scaling_weigh(enum scaling so_far, const double *smallest, const double *other);

/* The size of a run's problem over the reference's, where the user has not given it. */
double scaling_workload(enum scaling scaling, const double *reference, const double *values);

/* Sets the speedup, the scalabilities and the global efficiency of `run`, by its workload. */
void scaling_relate(struct run *run, const struct run *reference);

/* projection.c. Makes series->projection, for `ranks` with as many threads each as the largest run
 * has. */
bool projection_make(struct series *series, uint64_t ranks, struct error *error);

#endif
