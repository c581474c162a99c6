/* What changed between the old and the new runs that `compare` is given. */
#ifndef ANALYZER_RESULTS_COMPARISON_H
#define ANALYZER_RESULTS_COMPARISON_H

#include "analyzer/results/run.h"

/* Of one value over the repeated runs of one side. The deviation is NAN for a single run. */
struct statistics {
    double count, mean, deviation;
};

enum verdict { VERDICT_SAME, VERDICT_NOISE, VERDICT_BETTER, VERDICT_WORSE, VERDICT_CHANGED };

struct change {
    double ranks, threads, old_ranks, old_threads;
    enum metric metric; /* METRIC_NONE for the time of a phase */
    const char *label;  /* of the metric, or the location of the phase */
    enum unit unit;
    struct statistics old, fresh;
    int direction; /* 1 if more is better, -1 if less is */
    enum verdict verdict;
    bool redundant; /* it only repeats another metric here, and is not shown */
    bool paired;    /* else only the new side has its size, and it is not shown */
};

struct comparison {
    ARRAY(struct change) changes; /* by size */
    struct names texts, warnings;
    size_t sizes, paired_sizes; /* of the new side */
    bool has_repetitions, has_partial;
};

#endif
