/* The factors of each iteration, for a run whose window is its main loop. */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"

enum { SHOWN = 12 };

/* Those that need no replay. The last two are for runs with threads. */
static const enum metric factors[] = {METRIC_PARALLEL, METRIC_LOAD_BALANCE, METRIC_COMMUNICATION,
                                      METRIC_MPI_PARALLEL, METRIC_OMP_PARALLEL};

static size_t factor_count(const struct run *run)
{
    return COUNT_OF(factors) - (run->teams ? 0 : 2);
}

static double factor_of(const struct iteration *entry, enum metric factor)
{
    switch (factor) {
    case METRIC_LOAD_BALANCE:
        return entry->work_avg_s / entry->work_max_s;
    case METRIC_COMMUNICATION:
        return entry->work_max_s / entry->runtime_s;
    case METRIC_MPI_PARALLEL:
        return entry->work_avg_s / entry->runtime_s;
    case METRIC_OMP_PARALLEL:
        return entry->useful_avg_s / entry->work_avg_s;
    default:
        return entry->useful_avg_s / entry->runtime_s;
    }
}

static void add_table(struct page *page, const struct run *run, const char *title)
{
    page_add(page, BLOCK_RECORD, "", NULL)->audience = FOR_JSON;
    page_text_field(page, "iteration_marker", run->iteration_marker);
    page_table(page, "per_iteration", title, SHOWN);
    PAGE_COLUMNS(page, {"iteration", "Iteration", UNIT_COUNT}, {"count", NULL, UNIT_COUNT},
                 {"start_s", "Start", UNIT_SECONDS}, {"runtime_s", "Length", UNIT_SECONDS});
    for (size_t i = 0; i < factor_count(run); i++)
        PAGE_COLUMNS(page, {metric_table[factors[i]].key, label_of(page->series, factors[i]),
                            UNIT_EFFICIENCY});
    FOR_EACH (const struct iteration, entry, &run->iterations) {
        PAGE_NUMBERS(page, (double)entry->first, (double)entry->count, entry->start_s,
                     entry->runtime_s);
        for (size_t i = 0; i < factor_count(run); i++)
            PAGE_NUMBERS(page, factor_of(entry, factors[i]));
    }
}

static void add_picture(struct page *page, const struct run *run, const char *caption)
{
    struct chart chart = {
        .page = page,
        .axes = {{"Iteration", UNIT_COUNT, SCALE_TIGHT}, {"Efficiency", UNIT_SHARE, SCALE_LINEAR}}};
    for (size_t factor = 0; factor < factor_count(run); factor++) {
        chart_series(&chart, label_of(page->series, factors[factor]), chart_colour(factor + 1),
                     MARK_CURVE);
        for (size_t i = 0; run->iterations.count > 1 && i < run->iterations.count; i++)
            CHART_ADD(&chart, (double)run->iterations.items[i].first,
                      factor_of(&run->iterations.items[i], factors[factor]));
    }
    chart_finish(&chart, "iterations", caption);
}

void iterations_section(struct page *page)
{
    for (page->run = 0; page->run < page->series->count; page->run++) {
        const struct run *run = &page->series->items[page->run];
        if (!run->iterations.count)
            continue;
        size_t stride = run->iterations.items[0].count;
        const char *title =
            page_format(page, "The iterations of %s%s", title_of(page->series, page->run),
                        stride > 1 ? page_format(page, ", %zu at a time", stride) : "");
        add_table(page, run, page->run + 1 == page->series->count ? title : NULL);
        add_picture(page, run, title);
    }
    page->run = NO_RUN;
}
