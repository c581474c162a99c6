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
    return metric_is_factor(metric) || metric_table[metric].places[IN_COMPARISON];
}

#endif
