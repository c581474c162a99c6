#include "analyzer/metrics/scaling.h"

/* Insertion, so that runs of one size keep the order in which they were named. */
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

/* Sets metric = factor * top's source / bottom's source. */
static void set_quotient(struct run *run, enum metric metric, enum metric source,
                         const struct run *top, const struct run *bottom, double factor)
{
    run->values[metric] = factor * top->values[source] / bottom->values[source];
    if (isfinite(run->values[metric]))
        return;
    const char *reason = run_reason(run, source);
    if (!reason)
        reason = run_reason(run == top ? bottom : top, source);
    run_withhold(run, metric, reason ? reason : "a run has no useful time in the window");
}

void scaling_relate(struct run *run, const struct run *reference, enum scaling scaling)
{
    double factor = scaling == SCALING_WEAK
                        ? run->values[METRIC_THREADS] / reference->values[METRIC_THREADS]
                        : 1;
    set_quotient(run, METRIC_COMPUTATION, METRIC_USEFUL_TOTAL, reference, run, factor);
    set_quotient(run, METRIC_INSTRUCTION_SCALABILITY, METRIC_INSTRUCTIONS, reference, run, factor);
    set_quotient(run, METRIC_SPEEDUP, METRIC_RUNTIME, reference, run, factor);
    set_quotient(run, METRIC_IPC_SCALABILITY, METRIC_IPC, run, reference, 1);
    set_quotient(run, METRIC_FREQUENCY_SCALABILITY, METRIC_FREQUENCY, run, reference, 1);
    static const enum metric sized[] = {METRIC_COMPUTATION, METRIC_INSTRUCTION_SCALABILITY,
                                        METRIC_SPEEDUP};
    for (size_t i = 0;
         run != reference && (run->partial || reference->partial) && i < COUNT_OF(sized); i++)
        if (!isnan(run->values[sized[i]]))
            run_withhold(run, sized[i],
                         "the trace of this run or of the reference lacks a part of the run");
    run->values[METRIC_GLOBAL] = run->values[METRIC_PARALLEL] * run->values[METRIC_COMPUTATION];
    if (isnan(run->values[METRIC_GLOBAL]))
        run_withhold(run, METRIC_GLOBAL,
                     run_reason(run, isnan(run->values[METRIC_PARALLEL]) ? METRIC_PARALLEL
                                                                         : METRIC_COMPUTATION));
}

/* Beside runs with threads, one without loses nothing to them. */
static void complete_thread_factors(struct series *series)
{
    bool any = false;
    for (size_t i = 0; i < series->count; i++)
        any |= series->items[i].teams != NULL;
    for (size_t i = 0; any && i < series->count; i++)
        for (unsigned metric = METRIC_OMP_PARALLEL;
             !series->items[i].teams && metric <= METRIC_OMP_SCHEDULING; metric++)
            series->items[i].values[metric] = 1;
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
