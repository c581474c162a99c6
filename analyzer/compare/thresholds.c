/* The checks that `compare` makes for CI. */
#include "analyzer/compare/comparison.h"

static bool is_time(const struct change *change)
{
    return change->metric == METRIC_RUNTIME || change->metric == METRIC_PERIOD;
}

static bool applies(const struct threshold *threshold, const struct change *change)
{
    if (!change->metric || (threshold->is_drop && !change->paired))
        return false;
    if (threshold->metric)
        return threshold->metric == change->metric;
    /* A host that has less to do waits more for its device, and that is no fault. */
    return !change->redundant && !factor_is_within(change->metric, METRIC_HOST_PARALLEL) &&
           (change->unit == UNIT_EFFICIENCY || is_time(change));
}

static void check_drop(const struct threshold *threshold, const struct change *change,
                       struct names *crossings, struct names *warnings)
{
    double worsening = change->direction * (1 - change->fresh.mean / change->old.mean);
    if (worsening > threshold->value && change->verdict == VERDICT_WORSE)
        lines_add(crossings, "%s is %.1f%% worse at %.0f ranks, and %g%% is allowed",
                  metric_table[change->metric].key, 100 * worsening, change->ranks,
                  100 * threshold->value);
    else if (worsening > threshold->value && change->verdict == VERDICT_NOISE)
        lines_add(warnings,
                  "%s looks %.1f%% worse at %.0f ranks, but the runs scatter too much to tell; "
                  "give more of them",
                  metric_table[change->metric].key, 100 * worsening, change->ranks);
}

bool threshold_check(const struct threshold *threshold, struct comparison *comparison,
                     struct names *crossings, struct error *error)
{
    size_t checked = 0;
    if (comparison->has_partial)
        return FAIL(error, "thresholds cannot be checked, as a trace lacks a part of its run "
                           "(`poptrace info` says which)");
    FOR_EACH (const struct change, change, &comparison->changes) {
        if (!applies(threshold, change) || isnan(change->fresh.mean) ||
            (threshold->is_drop && isnan(change->old.mean)))
            continue;
        checked += threshold->metric || is_time(change);
        if (threshold->is_drop)
            check_drop(threshold, change, crossings, &comparison->warnings);
        else if (change->fresh.mean < threshold->value)
            lines_add(crossings, "%s is %.4g at %.0f ranks, which is below %g",
                      metric_table[change->metric].key, change->fresh.mean, change->ranks,
                      threshold->value);
    }
    const char *key = metric_table[threshold->metric ? threshold->metric : METRIC_RUNTIME].key;
    return checked >= (threshold->is_drop ? comparison->paired_sizes : comparison->sizes) ||
           FAIL(error, "%s cannot be checked: %s", key,
                metric_table[threshold->metric].ratio_of && comparison->paired_sizes < 2
                    ? "it needs two sizes that both sides have"
                    : "a run lacks it, or the runs differ in their iterations");
}
