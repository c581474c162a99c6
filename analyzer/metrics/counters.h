/* The metrics of a run that come from counters, and what CPU time says about its bursts. */
#ifndef ANALYZER_METRICS_COUNTERS_H
#define ANALYZER_METRICS_COUNTERS_H

#include "analyzer/metrics/useful_time.h"
#include "analyzer/results/metrics.h"

/* The run's runtime and teams must be set. False when memory runs out. */
bool counters_summarise(const struct trace *trace, const struct useful_time *usages,
                        struct run *run);

#endif
