#include "analyzer/metrics/scaling.h"

#include "common/text.h"

/* An insertion sort, which is stable. */
void scaling_sort(struct series *series)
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

static double work_growth(const double *small, const double *large)
{
    double growth = large[METRIC_INSTRUCTIONS] / small[METRIC_INSTRUCTIONS];
    return isnan(growth) ? large[METRIC_USEFUL_TOTAL] / small[METRIC_USEFUL_TOTAL] : growth;
}

enum scaling scaling_weigh(enum scaling so_far, const double *smallest, const double *other)
{
    double threads = other[METRIC_THREADS] / smallest[METRIC_THREADS];
    if (threads <= 1 || so_far == SCALING_STRONG)
        return so_far;
    return work_growth(smallest, other) >= 0.9 * threads ? SCALING_WEAK : SCALING_STRONG;
}

double scaling_workload(enum scaling scaling, const double *reference, const double *values)
{
    return scaling == SCALING_WEAK ? values[METRIC_THREADS] / reference[METRIC_THREADS] : 1;
}

/* A total, such as time, should stay that of the reference, or grow with the problem. A rate,
 * such as IPC, should stay the same in both cases. */
static void set_scalability(struct run *run, const struct run *reference, enum metric metric)
{
    enum metric measured = metric_table[metric].ratio_of;
    bool is_total = metric_table[measured].is_total;
    run->values[metric] = is_total
                              ? run->workload * reference->values[measured] / run->values[measured]
                              : run->values[measured] / reference->values[measured];
    const char *reason =
        run->reasons[measured] ? run->reasons[measured] : reference->reasons[measured];
    if (!reason && measured == METRIC_KERNELS)
        reason = "a run has no kernel in the window";
    if (!isfinite(run->values[metric]))
        run_withhold(run, metric, reason ? reason : "a run has no useful time in the window");
    else if (is_total && run != reference && (run->partial || reference->partial))
        run_withhold(run, metric,
                     "the trace of this run or of the reference lacks a part of the run");
}

void scaling_relate(struct run *run, const struct run *reference)
{
    FOR_EACH_METRIC (metric)
        if (metric_table[metric].ratio_of &&
            (metric_table[metric].shown != WITH_DEVICES || run->values[METRIC_DEVICES] > 0))
            set_scalability(run, reference, metric);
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

/* Times alone cannot tell a growing problem from repeated work. */
static void warn_of_doubt(const struct series *series, struct run *run)
{
    const struct run *reference = series_reference(series);
    const double *then = reference->values, *now = run->values;
    double threads = now[METRIC_THREADS] / then[METRIC_THREADS], growth = work_growth(then, now),
           strong = now[METRIC_SPEEDUP] / run->workload;
    if (threads == 1 || !isfinite(strong) || !(log(growth) / log(threads) > 0.5))
        return;
    lines_add(&run->warnings,
              "it has %.2f times the work of %s on %.3g times the cores, which is taken as %s "
              "scaling. The speedup is %.2f if the problem is the same, and %.2f if it grows with "
              "the cores; --scaling or --workload says which",
              growth, title_of(series, series->reference), threads,
              series->scaling == SCALING_WEAK ? "weak" : "strong", strong, strong * threads);
}

/* The speedup of weak scaling counts a growth of the problem, which the work should bear out. */
static void warn_of_missing_growth(const struct series *series, struct run *run)
{
    double growth = work_growth(series_reference(series)->values, run->values);
    if (run->workload > 1 && !run->partial && log(growth) < 0.25 * log(run->workload))
        lines_add(&run->warnings,
                  "its problem is taken to be %.3g times that of %s, but it has only %.2f times "
                  "the work, so its speedup may be too high; check --scaling or --workload",
                  run->workload, title_of(series, series->reference), growth);
}

static enum scaling guess(const struct series *series)
{
    enum scaling scaling = SCALING_AUTO;
    FOR_EACH (const struct run, run, series) {
        if (series->has_workloads && run->workload != series->items[0].workload)
            return SCALING_WEAK;
        if (!series->has_workloads && !run->partial)
            scaling = scaling_weigh(scaling, series->items[0].values, run->values);
    }
    return scaling == SCALING_WEAK ? SCALING_WEAK : SCALING_STRONG;
}

void scaling_analyze(struct series *series, enum scaling scaling)
{
    const struct run *reference = series_reference(series);
    double reference_workload = reference->workload;
    complete_thread_factors(series);
    series->scaling_was_guessed = scaling == SCALING_AUTO && !series->has_workloads;
    series->scaling = scaling == SCALING_AUTO ? guess(series) : scaling;
    FOR_EACH (struct run, run, series) {
        run->workload = series->has_workloads
                            ? run->workload / reference_workload
                            : scaling_workload(series->scaling, reference->values, run->values);
        scaling_relate(run, reference);
        run->trace_speedup = run->partial || reference->partial || events_stop_early(run->values) ||
                                     events_stop_early(reference->values)
                                 ? NAN
                                 : run->workload * reference->trace_s / run->trace_s;
        if (series->scaling_was_guessed)
            warn_of_doubt(series, run);
        else
            warn_of_missing_growth(series, run);
    }
}
