/* What changed between two sides, and whether it is more than noise. doc/compare.md gives the
 * method. */
#ifndef ANALYZER_COMPARE_COMPARISON_H
#define ANALYZER_COMPARE_COMPARISON_H

#include "analyzer/compare/result_set.h"
#include "analyzer/results/comparison.h"

/* Call comparison_free even if it fails. */
bool comparison_make(const struct result_set *old, const struct result_set *fresh,
                     struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

static inline bool is_compared(enum metric metric)
{
    return metric_is_factor(metric) || metric_table[metric].order[IN_COMPARISON];
}

/* normalization.c. SCALING_AUTO is resolved from the old side. */
bool result_sets_normalize(struct result_set *old, struct result_set *fresh, enum scaling scaling,
                           struct error *error);

/* thresholds.c */
struct threshold {
    double value;
    enum metric metric; /* METRIC_NONE for the runtime, the period and every factor */
    bool is_drop;       /* by more than that share; else the new value is below it */
};

/* Adds a line for each crossing, and may warn. False if the metric is not there to be checked. */
bool threshold_check(const struct threshold *threshold, struct comparison *comparison,
                     struct names *crossings, struct error *error);

#endif
