/* The speedup and the factors over the runs, and their projection to a larger size. */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"

#include <math.h>

/* Whether another run has as many threads, in ranks of another size. */
static bool has_rival(const struct series *series, const struct run *run)
{
    bool has = false;
    FOR_EACH (const struct run, other, series)
        has |= other->values[METRIC_THREADS] == run->values[METRIC_THREADS] &&
               other->values[METRIC_RANKS] != run->values[METRIC_RANKS];
    return has;
}

static void add_speedup(struct page *page)
{
    const struct series *series = page->series;
    const struct run *last = ARRAY_LAST(series),
                     *ahead = series->projection ? &series->projection->run : last;
    struct chart chart = {.page = page,
                          .axes = {{"Ranks or threads", UNIT_COUNT, SCALE_RANKS},
                                   {"Speedup", UNIT_RATIO, SCALE_LOG}}};
    chart_series(&chart, "ideal", CHART_GREY, MARK_CURVE);
    for (size_t i = 0; i < 2; i++) {
        double threads = (i ? ahead : series->items)->values[METRIC_THREADS];
        CHART_ADD(&chart, threads, threads / series_reference(series)->values[METRIC_THREADS]);
    }
    chart_series(&chart, "measured", chart_colour(1), MARK_LINE);
    for (size_t i = 0; i < series->count; i++)
        CHART_ADD(&chart, series->items[i].values[METRIC_THREADS],
                  series->items[i].values[METRIC_SPEEDUP]);
    for (size_t i = 0, number = 1; i < series->count; i++) {
        if (!has_rival(series, &series->items[i]))
            continue;
        chart_series(&chart, title_of(series, i), chart_colour(++number), MARK_DOTS);
        CHART_ADD(&chart, series->items[i].values[METRIC_THREADS],
                  series->items[i].values[METRIC_SPEEDUP], 1.3);
    }
    chart_series(&chart, "projected", chart_colour(1), MARK_DASHES);
    for (size_t i = 0; ahead != last && i < 2; i++)
        CHART_ADD(&chart, (i ? ahead : last)->values[METRIC_THREADS],
                  (i ? ahead : last)->values[METRIC_SPEEDUP]);
    chart_finish(&chart, "speedup",
                 series->reference ? "Speedup over the reference."
                                   : "Speedup over the smallest run.");
}

static void add_factors(struct page *page)
{
    const struct series *series = page->series;
    struct chart chart = {.page = page,
                          .axes = {{"Ranks or threads", UNIT_COUNT, SCALE_RANKS},
                                   {"Efficiency", UNIT_SHARE, SCALE_LINEAR}}};
    size_t number = 0;
    FOR_EACH_LISTED (factor, IN_TRENDS) {
        chart_series(&chart, label_of(page->series, factor), chart_colour(++number), MARK_LINE);
        FOR_EACH (const struct run, run, series)
            CHART_ADD(&chart, run->values[METRIC_THREADS], reported(series, run, factor));
        chart_series(&chart, NULL, chart_colour(number), MARK_DASHES);
        for (size_t i = 0; series->projection && i < 2; i++) {
            const struct run *run = i ? &series->projection->run : ARRAY_LAST(series);
            CHART_ADD(&chart, run->values[METRIC_THREADS], reported(series, run, factor));
        }
    }
    chart_finish(&chart, "factors",
                 series->projection ? "The factors. Dashes lead to projected values."
                                    : "The factors.");
}

static void add_projection(struct page *page, const struct projection *projection)
{
    const double *values = projection->run.values;
    page_add(page, BLOCK_RECORD, "projection", NULL);
    page_field(page, "projected", NULL, UNIT_FLAG, 1);
    const struct projected_factor *limit =
        projection->factors.count ? projection->factors.items : NULL;
    page_text_field(page, "limit", limit ? metric_table[limit->metric].key : NULL);
    FOR_EACH_METRIC (i)
        if (!isnan(values[i]))
            page_field(page, metric_table[i].key, NULL, metric_table[i].unit,
                       reported(page->series, &projection->run, i));
    page_table(page, "fits",
               page_format(page, "Projected to %.0f ranks%s", values[METRIC_RANKS],
                           page->series->model == MODEL_ADDITIVE
                               ? ", as factors that multiply, and not in the additive model"
                               : ""),
               SIZE_MAX);
    PAGE_COLUMNS(page, {"factor", NULL, UNIT_TEXT}, {NULL, "Factor", UNIT_TEXT},
                 {"value", "Projected", UNIT_EFFICIENCY}, {"low", "From", UNIT_SHARE},
                 {"high", "To", UNIT_SHARE}, {"fit_error", "Error of the fit", UNIT_SHARE},
                 {"model", "Growth of the loss", UNIT_TEXT});
    FOR_EACH (const struct projected_factor, factor, &projection->factors) {
        page_text(page, metric_table[factor->metric].key);
        page_text(page, label_of(page->series, factor->metric));
        PAGE_NUMBERS(page, factor->value, factor->low, factor->high, factor->fit_error);
        page_text(page, factor->model);
    }
    if (limit)
        PAGE_SAY(page,
                 "%s is the limit at %.0f ranks, at about %.0f%%. This extends a trend, and cannot "
                 "foresee what the runs have not met.",
                 label_of(page->series, limit->metric), values[METRIC_RANKS],
                 100 * reported(page->series, &projection->run, limit->metric));
}

void scaling_section(struct page *page)
{
    if (ARRAY_LAST(page->series)->values[METRIC_THREADS] >
        page->series->items[0].values[METRIC_THREADS]) {
        add_speedup(page);
        add_factors(page);
    }
    if (page->series->projection)
        add_projection(page, page->series->projection);
}
