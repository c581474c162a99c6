/* The times of a run that was recorded with --summary, from the totals that it has in place of
 * events. */
#ifndef ANALYZER_METRICS_FROM_TOTALS_H
#define ANALYZER_METRICS_FROM_TOTALS_H

#include "analyzer/metrics/factors.h"
#include "analyzer/results/node.h"

/* Fills one entry of `times` for each rank, the runtime, and the run's teams and notes. */
void from_totals_take_times(const struct trace *trace, struct useful_time *times,
                            struct totals *totals, struct run *run);

/* The time in MPI calls beyond what the main threads can account for. */
double from_totals_worker_calls_ns(const struct trace *trace);

/* After factors_compute: withholds what only events can give. */
void from_totals_withhold(struct run *run);

#endif
