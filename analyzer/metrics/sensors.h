/* The metrics of a run that come from its tracks: devices, energy and memory. */
#ifndef ANALYZER_METRICS_SENSORS_H
#define ANALYZER_METRICS_SENSORS_H

#include "analyzer/results/metrics.h"

#include <math.h>

enum { CURVE_POINTS = 200 };

struct large_mapping {
    int32_t rank;
    char name[128];
    double resident_bytes, touched_bytes; /* at most, and typically in an interval */
};

enum curve { CURVE_RESIDENT, CURVE_WORKING_SET, CURVE_PACKAGE_POWER, CURVE_DRAM_POWER, CURVES };

/* Sizes are those of the largest rank at each time, and power is that of all nodes. */
struct sensors {
    double curves[CURVES][CURVE_POINTS];  /* over the window, in even steps; NAN where unknown */
    ARRAY(struct large_mapping) mappings; /* by falling size */
};

/* The run has its focus and its runtime, and `sensors` is zeroed. False when memory runs out. */
bool sensors_summarise(const struct trace *trace, struct run *run, struct sensors *sensors);

#endif
