#include "analyzer/report/sections/pages.h"
#include "analyzer/report/writers/chart.h"
#include "analyzer/results/titles.h"

enum { FACTORS = 3, SHOWN = 12 };

static const char *const factor_labels[FACTORS] = {"Parallel efficiency", "Load balance",
                                                   "Communication efficiency"};

static double factor_of(const struct iteration *entry, size_t factor)
{
    return (factor == 2 ? entry->useful_max_s : entry->useful_avg_s) /
           (factor == 1 ? entry->useful_max_s : entry->runtime_s);
}

static void add_table(struct page *page, const struct run *run, const char *title)
{
    page_table(page, "per_iteration", title, SHOWN);
    PAGE_COLUMNS(page, {"iteration", "Iteration", UNIT_COUNT}, {"count", NULL, UNIT_COUNT},
                 {"start_s", "Start", UNIT_SECONDS}, {"runtime_s", "Length", UNIT_SECONDS},
                 {"parallel_efficiency", factor_labels[0], UNIT_EFFICIENCY},
                 {"load_balance", factor_labels[1], UNIT_EFFICIENCY},
                 {"communication_efficiency", factor_labels[2], UNIT_EFFICIENCY});
    for (const struct iteration *entry = run->iterations.items; entry < ARRAY_END(&run->iterations);
         entry++)
        PAGE_NUMBERS(page, (double)entry->first, (double)entry->count, entry->start_s,
                     entry->runtime_s, factor_of(entry, 0), factor_of(entry, 1),
                     factor_of(entry, 2));
}

static void add_picture(struct page *page, const struct run *run, const char *caption)
{
    struct chart chart = {
        .page = page,
        .axes = {{"Iteration", UNIT_COUNT, SCALE_TIGHT}, {"Efficiency", UNIT_SHARE, SCALE_LINEAR}}};
    for (size_t factor = 0; factor < FACTORS; factor++) {
        chart_series(&chart, factor_labels[factor], chart_colour(factor + 1), MARK_CURVE);
        for (size_t i = 0; run->iterations.count > 1 && i < run->iterations.count; i++)
            CHART_ADD(&chart, (double)run->iterations.items[i].first,
                      factor_of(&run->iterations.items[i], factor));
    }
    chart_finish(&chart, "iterations", caption);
}

void iterations_page(struct page *page)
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
