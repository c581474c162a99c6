/* The metrics of a run that come from counters, and the warning about ranks that were off their
 * core. */
#ifndef ANALYZER_METRICS_COUNTERS_H
#define ANALYZER_METRICS_COUNTERS_H

#include "analyzer/metrics/useful_time.h"
#include "analyzer/results/run.h"

/* `times` has one entry for each rank. The run's teams must be measured first. */
void counters_summarise(const struct trace *trace, const struct useful_time *times,
                        double runtime_ns, struct run *run);

#endif
