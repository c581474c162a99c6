/* The figures of a run that come from counters, and what CPU time says about its bursts. */
#ifndef ANALYZER_COUNTERS_H
#define ANALYZER_COUNTERS_H

#include "analyzer/figures.h"
#include "analyzer/usage.h"

/* The run's runtime and teams must be set. False when memory runs out. */
bool counters_summarise(const struct trace *trace, const struct usage *usages, struct run *run);

#endif
