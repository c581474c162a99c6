/* What changed between two sides, and whether it is more than noise. doc/compare.md gives the
 * method. */
#ifndef ANALYZER_COMPARE_COMPARISON_H
#define ANALYZER_COMPARE_COMPARISON_H

#include "analyzer/compare/side.h"

#include <math.h>

/* Of the repeated runs of one side. The deviation is NAN for a single run. */
struct spread {
    double count, mean, deviation;
};

enum verdict { VERDICT_SAME, VERDICT_NOISE, VERDICT_BETTER, VERDICT_WORSE, VERDICT_CHANGED };

struct change {
    double ranks, threads;   /* of the new side */
    const char *key, *label; /* a phase has no key, and its location as the label */
    enum figure_unit unit;
    struct spread old, fresh;
    enum verdict verdict;
    bool redundant; /* it only repeats another figure here, and is not shown */
};

struct comparison {
    ARRAY(struct change) changes; /* by size */
    struct names texts, warnings;
    bool has_spread;
};

/* comparison_free is due in any case. */
bool comparison_make(const struct side *old, const struct side *fresh,
                     struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

struct threshold {
    char key[64]; /* empty for the runtime and every factor */
    double value;
    bool is_drop; /* by more than that share; else the new value is below it */
};

/* Adds a line for each crossing. False if the figure is not there to be checked. */
bool comparison_check(const struct comparison *comparison, const struct threshold *threshold,
                      struct names *crossings, struct error *error);

#endif
