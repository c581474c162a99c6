/* The metrics of a run that come from its tracks: devices, energy and memory. */
#ifndef ANALYZER_METRICS_SENSORS_H
#define ANALYZER_METRICS_SENSORS_H

#include "analyzer/metrics/factors.h"

/* The run has its focus and its number of nodes. Makes run->sensors, and fills totals->devices. */
void sensors_summarise(const struct trace *trace, struct totals *totals, struct run *run);

#endif
