#include "analyzer/metrics/scaling.h"

/* An insertion sort, so that runs of one size keep the order in which they were named. */
static void sort_by_threads(struct series *series)
{
    for (size_t i = 1; i < series->count; i++) {
        struct run run = series->items[i];
        size_t j = i;
        for (; j > 0 && series->items[j - 1].values[METRIC_THREADS] > run.values[METRIC_THREADS];
             j--)
            series->items[j] = series->items[j - 1];
        series->items[j] = run;
    }
}

enum scaling scaling_guess(const double *small, const double *large)
{
    double growth = large[METRIC_INSTRUCTIONS] / small[METRIC_INSTRUCTIONS];
    if (isnan(growth))
        growth = large[METRIC_USEFUL_TOTAL] / small[METRIC_USEFUL_TOTAL];
    double threads = large[METRIC_THREADS] / small[METRIC_THREADS];
    return threads > 1 && growth > sqrt(threads) ? SCALING_WEAK : SCALING_STRONG;
}

/* A total, such as time, should stay that of the reference, or in weak scaling grow with the
 * threads. A rate, such as IPC, should stay the same in both cases. */
static void set_scalability(struct run *run, const struct run *reference, enum metric metric,
                            double growth)
{
    enum metric measured = metric_table[metric].ratio_of;
    bool is_total = metric_table[measured].is_total;
    run->values[metric] = is_total ? growth * reference->values[measured] / run->values[measured]
                                   : run->values[measured] / reference->values[measured];
    const char *reason =
        run->reasons[measured] ? run->reasons[measured] : reference->reasons[measured];
    if (!isfinite(run->values[metric]))
        run_withhold(run, metric, reason ? reason : "a run has no useful time in the window");
    else if (is_total && run != reference && (run->partial || reference->partial))
        run_withhold(run, metric,
                     "the trace of this run or of the reference lacks a part of the run");
}

void scaling_relate(struct run *run, const struct run *reference, enum scaling scaling)
{
    double growth = scaling == SCALING_WEAK
                        ? run->values[METRIC_THREADS] / reference->values[METRIC_THREADS]
                        : 1;
    FOR_EACH_METRIC (metric)
        if (metric_table[metric].ratio_of)
            set_scalability(run, reference, metric, growth);
    run->values[METRIC_GLOBAL] = 1;
    FOR_EACH_CHILD (child, METRIC_GLOBAL) {
        run->values[METRIC_GLOBAL] *= run->values[child];
        if (isnan(run->values[child]) && !run->reasons[METRIC_GLOBAL])
            run_withhold(run, METRIC_GLOBAL, run->reasons[child]);
    }
}

/* In a series that has runs with threads, a run without them gets OpenMP factors of 100%. */
static void complete_thread_factors(struct series *series)
{
    bool any = false;
    for (size_t i = 0; i < series->count; i++)
        any |= series->items[i].teams != NULL;
    for (size_t i = 0; any && i < series->count; i++)
        FOR_EACH_FACTOR (factor)
            if (!series->items[i].teams && factor_is_within(factor, METRIC_OMP_PARALLEL))
                series->items[i].values[factor] = 1;
}

void scaling_analyze(struct series *series, enum scaling scaling)
{
    sort_by_threads(series);
    complete_thread_factors(series);
    series->scaling_was_guessed = scaling == SCALING_AUTO;
    size_t last = series->count - 1;
    while (last > 0 && series->items[last].partial)
        last--;
    series->scaling = scaling == SCALING_AUTO
                          ? scaling_guess(series->items[0].values, series->items[last].values)
                          : scaling;
    for (size_t i = 0; i < series->count; i++)
        scaling_relate(&series->items[i], &series->items[0], series->scaling);
}
