/* What changed between two sides, and whether it is more than noise. doc/compare.md gives the
 * method. */
#ifndef ANALYZER_COMPARE_COMPARISON_H
#define ANALYZER_COMPARE_COMPARISON_H

#include "analyzer/compare/result_set.h"

#include <math.h>

/* Of the repeated runs of one side. The deviation is NAN for a single run. */
struct spread {
    double count, mean, deviation;
};

enum verdict { VERDICT_SAME, VERDICT_NOISE, VERDICT_BETTER, VERDICT_WORSE, VERDICT_CHANGED };

struct change {
    double ranks, threads, old_ranks, old_threads;
    const char *key, *label; /* a phase has no key, and its location as the label */
    enum unit unit;
    struct spread old, fresh;
    int direction; /* 1 if more is better, -1 if less is */
    enum verdict verdict;
    bool redundant; /* it only repeats another metric here, and is not shown */
    bool paired;    /* else only the new side has its size, and it is not shown */
};

struct comparison {
    ARRAY(struct change) changes; /* by size */
    struct names texts, warnings;
    size_t sizes, paired_sizes; /* of the new side */
    bool has_spread, has_partial;
};

/* comparison_free is due in any case. */
bool comparison_make(const struct result_set *old, const struct result_set *fresh,
                     struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

/* NULL unless comparisons have a metric with that key. */
const struct metric_definition *comparison_metric(const char *key, bool *more_is_better);

#endif
