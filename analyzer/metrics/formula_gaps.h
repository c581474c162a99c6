/* Says why the formulas give no value for a metric, if the user evidently wanted one. */
#ifndef ANALYZER_METRICS_FORMULA_GAPS_H
#define ANALYZER_METRICS_FORMULA_GAPS_H

#include "analyzer/results/run.h"

/* What the formula files showed about one metric. Each text is empty if there is no such cause. */
struct formula_gap {
    char stated[256];       /* by a line `unavailable` */
    char failure[256];      /* of the first formula for this processor */
    const char *miscounted; /* why an event that a formula needs and the trace has is of no use */
    char elsewhere[64];     /* a file whose formula would do on another processor */
};

/* The set of `record --counters` that is for the metric, or "". */
const char *set_of_metric(enum metric metric);

/* Also for the metrics that are derived from those of formulas. */
void formula_gaps_explain(struct run *run, const char *processor,
                          const struct formula_gap gaps[METRIC_COUNT]);

#endif
