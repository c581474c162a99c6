/* The node-level metrics, which the formula files derive from a run's counters. */
#ifndef ANALYZER_METRICS_FORMULAS_H
#define ANALYZER_METRICS_FORMULAS_H

#include "analyzer/results/run.h"

bool formulas_apply(struct run *run, struct error *error);

/* Gives `run` the counters that only `other` has, scaled to its own instructions.  */
void formulas_merge_counters(struct run *run, const struct run *other);

#endif
