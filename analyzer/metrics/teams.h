/* How the threads of each rank spent the focus: the terms of the OpenMP factors, and a line for
 * each parallel region. doc/threads.md defines them. */
#ifndef ANALYZER_METRICS_TEAMS_H
#define ANALYZER_METRICS_TEAMS_H

#include "analyzer/metrics/useful_time.h"
#include "simulator/replay/region_walk.h"

/* Whether the ranks have threads that compute beside the main one, or parallel regions. */
bool teams_exist(const struct trace *trace);

/* Fills a zeroed result. `times` are those of the ranks' main threads. Where other threads make a
 * rank's time outside MPI differ from its main thread's, the difference goes into `idle_ns`. */
bool teams_measure(const struct trace *trace, const struct focus *focus, struct teams *teams,
                   struct useful_time *times, struct error *error);

#endif
