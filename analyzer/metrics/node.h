/* The node-level metrics of a run: from counters, formula files and sensors (doc/node.md). */
#ifndef ANALYZER_METRICS_NODE_H
#define ANALYZER_METRICS_NODE_H

#include "analyzer/metrics/factors.h"
#include "analyzer/metrics/useful_time.h"
#include "analyzer/results/run.h"

/* counters.c. `times` has one entry for each rank. The run's teams must be measured first. */
void counters_summarise(const struct trace *trace, const struct useful_time *times,
                        double runtime_ns, struct run *run);

/* formulas.c */
bool formulas_apply(struct run *run, struct error *error);

/* Gives `run` the counters that only `other` has, scaled to its own instructions.  */
void formulas_merge_counters(struct run *run, const struct run *other);

/* sensors.c. The run has its focus and its number of nodes. Makes run->sensors. */
void sensors_summarise(const struct trace *trace, struct run *run);

#endif
