/* The checks that `compare` makes for CI. */
#ifndef ANALYZER_COMPARE_THRESHOLDS_H
#define ANALYZER_COMPARE_THRESHOLDS_H

#include "analyzer/compare/comparison.h"

struct threshold {
    enum metric metric; /* METRIC_NONE for the runtime, the period and every factor */
    double value;
    bool is_drop; /* by more than that share; else the new value is below it */
};

/* Adds a line for each crossing, and may warn. False if the metric is not there to be checked. */
bool threshold_check(const struct threshold *threshold, struct comparison *comparison,
                     struct names *crossings, struct error *error);

#endif
