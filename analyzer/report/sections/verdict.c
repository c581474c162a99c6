/* A series in two or three sentences. */
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/value.h"
#include "analyzer/results/findings.h"
#include "common/text.h"

#include <ctype.h>
#include <math.h>

static const char *say_result(struct page *page)
{
    const double *first = series_reference(page->series)->values,
                 *last = ARRAY_LAST(page->series)->values;
    size_t cores = (size_t)last[METRIC_THREADS];
    const char *text = page_format(page, "On %zu core%s the run takes %s", cores, plural(cores),
                                   quantity_time(last[METRIC_RUNTIME]).text);
    if (last[METRIC_THREADS] > first[METRIC_THREADS] &&
        isfinite(last[METRIC_SPEEDUP] * last[METRIC_GLOBAL]))
        return page_format(
            page,
            "%s, a speedup of %.1f over %.0f%s where %.1f would be ideal, and %.0f%% "
            "of the cores' time is well spent.",
            text, last[METRIC_SPEEDUP], first[METRIC_THREADS],
            page->series->scaling == SCALING_WEAK ? " (counting the larger problem)" : "",
            last[METRIC_THREADS] / first[METRIC_THREADS], 100 * last[METRIC_GLOBAL]);
    return isnan(last[METRIC_PARALLEL])
               ? page_format(page, "%s.", text)
               : page_format(page, "%s, and %.0f%% of the cores' time goes into computing.", text,
                             100 * last[METRIC_PARALLEL]);
}

/* Whether the factor says as exactly as can be where time is lost: it has no child with a value
 * that would say more, and does not lie under a factor that is blamed as a whole. */
static bool is_cause(const struct run *run, enum metric factor)
{
    bool is = !isnan(run->values[factor]);
    FOR_EACH_CHILD (child, factor)
        is &= metric_table[factor].is_blamed_whole || isnan(run->values[child]);
    for (enum metric above = metric_table[factor].parent; above; above = metric_table[above].parent)
        is &= !metric_table[above].is_blamed_whole;
    return is;
}

static const char *say_limit(struct page *page)
{
    const struct run *run = ARRAY_LAST(page->series);
    enum metric lowest = METRIC_NONE;
    double least = 0.95;
    FOR_EACH_FACTOR (factor) {
        if (is_cause(run, factor) && reported(page->series, run, factor) < least) {
            lowest = factor;
            least = reported(page->series, run, factor);
        }
    }
    if (!lowest)
        return "No single factor costs more than 5%.";
    const char *label = label_of(page->series, lowest);
    bool is_name = text_starts(label, "OpenMP") || !islower((unsigned char)label[1]);
    return page_format(page, "The weakest factor is %c%s, at %.0f%%, which is %s",
                       is_name ? *label : tolower((unsigned char)*label), label + 1, 100 * least,
                       metric_table[lowest].explanation + strlen("It is "));
}

static const char *say_next(struct page *page)
{
    const struct run *run = ARRAY_LAST(page->series);
    for (size_t i = 0; i < page->series->count; i++)
        if (!page->series->items[i].complete)
            return " A trace is incomplete, so read the warnings at the end first.";
    for (size_t i = 0; run->findings && i < run->findings->count; i++)
        if (run->findings->items[i].always_shown)
            return " The way it was measured puts these metrics in doubt, as the findings explain.";
    if (!run->findings || !run->findings->count)
        return "";
    return page_format(page, " The fix that would pay most saves about %s, or %.0f%% of that run.",
                       quantity_time(run->findings->items[0].saving_s).text,
                       100 * run->findings->items[0].saving_s / run->values[METRIC_REPLAYED]);
}

void verdict_section(struct page *page)
{
    PAGE_SAY(page, "%s %s%s", say_result(page), say_limit(page), say_next(page));
}
