/* A series in two or three sentences. */
#include "analyzer/findings/findings.h"
#include "analyzer/pages/pages.h"
#include "analyzer/render/explanations.h"
#include "analyzer/render/value.h"
#include "formats/base/text.h"

#include <ctype.h>
#include <math.h>

static const char *say_result(struct page *page)
{
    const double *first = page->series->items[0].values, *last = ARRAY_LAST(page->series)->values;
    size_t cores = (size_t)last[FIGURE_THREADS];
    const char *text = page_format(page, "On %zu core%s the run takes %s", cores, plural(cores),
                                   quantity_time(last[FIGURE_RUNTIME]).text);
    if (last[FIGURE_THREADS] > first[FIGURE_THREADS] &&
        isfinite(last[FIGURE_SPEEDUP] * last[FIGURE_GLOBAL]))
        return page_format(
            page,
            "%s, a speedup of %.1f over %.0f%s where %.1f would be ideal, and %.0f%% "
            "of the cores' time is well spent.",
            text, last[FIGURE_SPEEDUP], first[FIGURE_THREADS],
            page->series->scaling == SCALING_WEAK ? " (taking the problem to grow with the cores)"
                                                  : "",
            last[FIGURE_THREADS] / first[FIGURE_THREADS], 100 * last[FIGURE_GLOBAL]);
    return isnan(last[FIGURE_PARALLEL])
               ? page_format(page, "%s.", text)
               : page_format(page, "%s, and %.0f%% of the cores' time goes into computing.", text,
                             100 * last[FIGURE_PARALLEL]);
}

static const char *say_limit(struct page *page)
{
    static const enum figure leaves[] = {FIGURE_SERIALIZATION,        FIGURE_TRANSFER,
                                         FIGURE_COMPUTATION,          FIGURE_OMP_SERIALIZATION,
                                         FIGURE_OMP_LOAD_BALANCE,     FIGURE_OMP_SCHEDULING,
                                         FIGURE_DEVICE_LOAD_BALANCE,  FIGURE_DEVICE_COMMUNICATION,
                                         FIGURE_DEVICE_ORCHESTRATION, FIGURE_COMMUNICATION};
    const double *values = ARRAY_LAST(page->series)->values;
    enum figure lowest = FIGURE_LOAD_BALANCE;
    // Communication, the last, is a leaf only where it could not be split.
    size_t count = COUNT_OF(leaves) - (isnan(values[FIGURE_TRANSFER]) ? 0U : 1U);
    for (size_t i = 0; i < count; i++)
        lowest = values[leaves[i]] < values[lowest] || isnan(values[lowest]) ? leaves[i] : lowest;
    if (!(values[lowest] < 0.95))
        return "No single factor costs more than 5%.";
    const char *label = figure_names[lowest].label;
    return page_format(page, "The weakest factor is %c%s, at %.0f%%, which is %s",
                       text_starts(label, "OpenMP") ? *label : tolower((unsigned char)*label),
                       label + 1, 100 * values[lowest], explanation_of(lowest) + strlen("It is "));
}

static const char *say_next(struct page *page)
{
    const struct run *run = ARRAY_LAST(page->series);
    for (size_t i = 0; i < page->series->count; i++)
        if (!page->series->items[i].complete)
            return " A trace is incomplete, so read the warnings at the end first.";
    for (size_t i = 0; run->findings && i < run->findings->count; i++)
        if (run->findings->items[i].always_shown)
            return " The way it was measured puts these figures in doubt, as the findings explain.";
    if (!run->findings || !run->findings->count)
        return "";
    return page_format(page, " The fix that would pay most saves about %s, or %.0f%% of that run.",
                       quantity_time(run->findings->items[0].saving_s).text,
                       100 * run->findings->items[0].saving_s / run->values[FIGURE_REPLAYED]);
}

void verdict_page(struct page *page)
{
    PAGE_SAY(page, "%s %s%s", say_result(page), say_limit(page), say_next(page));
}
