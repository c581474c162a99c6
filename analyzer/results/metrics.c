#include "analyzer/results/metrics.h"

#include <string.h>

const struct metric_definition metric_table[METRIC_COUNT] = {
#define METRIC(name, function, ...) [METRIC_##name] = {__VA_ARGS__},
#include "analyzer/results/metrics.def"
};

enum metric metric_with_key(const char *key)
{
    FOR_EACH_METRIC (metric)
        if (strcmp(metric_table[metric].key, key) == 0)
            return metric;
    return METRIC_NONE;
}

/* Rows that have the same number keep the order of the table. */
static unsigned order_in(enum metric_list list, enum metric metric)
{
    return metric_table[metric].order[list] * METRIC_COUNT + metric;
}

enum metric metric_next_in(enum metric_list list, enum metric previous)
{
    enum metric next = METRIC_NONE;
    FOR_EACH_METRIC (metric)
        if (metric_table[metric].order[list] && order_in(list, metric) > order_in(list, previous) &&
            (!next || order_in(list, metric) < order_in(list, next)))
            next = metric;
    return next;
}

enum metric factor_next_child(enum metric parent, enum metric previous)
{
    for (enum metric metric = previous + 1; metric < METRIC_COUNT; metric++)
        if (metric_is_factor(metric) && metric_table[metric].parent == parent)
            return metric;
    return METRIC_NONE;
}

enum metric factor_next(enum metric previous)
{
    enum metric next = factor_next_child(previous, METRIC_NONE);
    for (; !next && previous; previous = metric_table[previous].parent)
        next = factor_next_child(metric_table[previous].parent, previous);
    return next;
}

bool factor_is_within(enum metric factor, enum metric top)
{
    while (factor && factor != top)
        factor = metric_table[factor].parent;
    return factor == top;
}

double factor_additive(const double *values, enum metric factor)
{
    if (!metric_table[factor].additive_turn)
        return values[factor];
    /* The share of the runtime that the earlier siblings of the factor, and of its ancestors,
     * leave. */
    double left = 1;
    FOR_EACH_FACTOR (ancestor)
        for (unsigned turn = 0;
             factor_is_within(factor, ancestor) && turn < metric_table[ancestor].additive_turn;
             turn++)
            FOR_EACH_CHILD (sibling, metric_table[ancestor].parent)
                left *= metric_table[sibling].additive_turn == turn ? values[sibling] : 1;
    return 1 - left * (1 - values[factor]);
}
