/* What each metric is called, and how the efficiency factors form the POP tree. All of it is read
 * from the table in metrics.def. */
#ifndef ANALYZER_RESULTS_METRICS_H
#define ANALYZER_RESULTS_METRICS_H

#include <stdbool.h>
#include <stddef.h>

enum metric {
    METRIC_NONE,
#define METRIC(name, ...) METRIC_##name,
#include "analyzer/results/metrics.def"
    METRIC_COUNT
};

#define FOR_EACH_METRIC(each)                                                                      \
    for (enum metric each = METRIC_NONE + 1; (each) < METRIC_COUNT; (each)++)

enum unit {
    UNIT_COUNT,
    UNIT_AMOUNT, /* a number of any size, shown with three digits */
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_JOULES,
    UNIT_WATTS,
    UNIT_RATIO,
    UNIT_SHARE,
    UNIT_EFFICIENCY, /* a share that is coloured from red to green */
    UNIT_FLAG,
    UNIT_TEXT,
    UNIT_KEYWORD, /* a word of our own, which CSV need not quote */
};

/* The lists that have an order of their own. */
enum metric_list {
    IN_TABLE,      /* the rows under the factors of the POP table */
    IN_COMPARISON, /* what `compare` shows before the factors */
    IN_TRENDS,     /* the factors that are plotted over the runs, and that --project extends */
    METRIC_LISTS
};

/* When the POP table shows a row. The children of a hidden factor move up into its place. */
enum metric_shown {
    ALWAYS,
    IF_POSITIVE,  /* the metric is above 0 in some run */
    IF_ASKED,     /* likewise, or it is withheld, which it only is if its counters were asked for */
    WITH_THREADS, /* some run has worker threads or parallel regions */
    WITH_NODES,   /* some run has more than one node */
    WITH_DEVICES, /* some run has a device */
    WITH_IO,      /* some run has file I/O */
};

struct metric_definition {
    const char *key; /* in JSON and CSV */
    const char *label;
    enum unit unit;
    int direction; /* 1 if more is better, -1 if less is */
    enum metric_shown shown;
    unsigned order[METRIC_LISTS]; /* each list is sorted by these; 0 if it is not in that list */
    enum metric ratio_of;  /* it is the ratio of this metric in a run and in the reference run */
    bool is_total;         /* it grows with the part of the run that is covered */
    bool describes_run;    /* the JSON of all commands has it, not only that of `analyze` */
    bool has_formula;      /* a formula file computes it from counters */
    bool is_only_compared; /* `compare` derives it, and nothing else lists it */

    /* Of a factor. */
    enum metric parent;
    const char *thread_label; /* in place of `label`, where the threads are not those of OpenMP */
    const char *explanation;  /* for someone new to POP; that of a leaf begins "It is low when" */
    unsigned additive_turn;   /* see factor_additive; with 0 it is the same in both models */
    bool is_blamed_whole;     /* the report's verdict may name it, and never its children */
};

extern const struct metric_definition metric_table[METRIC_COUNT];

static inline const char *metric_label(enum metric metric, bool has_openmp)
{
    return metric_table[metric].thread_label && !has_openmp ? metric_table[metric].thread_label
                                                            : metric_table[metric].label;
}

/* METRIC_NONE if no metric has that key. */
enum metric metric_with_key(const char *key);

/* The metric that follows `previous` in the list. METRIC_NONE starts and ends it. */
enum metric metric_next_in(enum metric_list list, enum metric previous);
#define FOR_EACH_LISTED(each, list)                                                                \
    for (enum metric each = METRIC_NONE; ((each) = metric_next_in(list, each));)

static inline bool metric_is_factor(enum metric metric)
{
    return metric_table[metric].unit == UNIT_EFFICIENCY;
}

/* The factor that follows `previous` when the tree is read from the top, parents before their
 * children. METRIC_NONE starts and ends it. */
enum metric factor_next(enum metric previous);
#define FOR_EACH_FACTOR(factor)                                                                    \
    for (enum metric factor = METRIC_NONE; ((factor) = factor_next(factor));)

/* The child of `parent` that follows `previous`, likewise. */
enum metric factor_next_child(enum metric parent, enum metric previous);
#define FOR_EACH_CHILD(child, parent)                                                              \
    for (enum metric child = METRIC_NONE; ((child) = factor_next_child(parent, child));)

/* Whether `factor` is `top` or lies anywhere under it. */
bool factor_is_within(enum metric factor, enum metric top);

/* The factor in POP's additive model, from the multiplicative `values`. There 1 minus a factor is a
 * share of the runtime, and the losses of children add up to their parent's. Siblings take their
 * losses in turn, each from the time that those before it leave. */
double factor_additive(const double *values, enum metric factor);

#endif
