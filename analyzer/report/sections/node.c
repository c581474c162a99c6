/* Parallel regions, the roofline, energy and memory. */
#include "analyzer/results/node.h"
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"

#include <math.h>

/* The title of a table about the current run, or NULL to hide the table. A page with pictures shows
 * the table of every run, and others only that of the last run that has one. */
static const char *title_if_shown(struct page *page, const char *subject, bool later_has)
{
    if (later_has && !page->wants_pictures)
        return NULL;
    return page_format(page, "The %s of %s", subject, title_of(page->series, page->run));
}

void regions_table(struct page *page, const struct run *run, const char *title)
{
    page_table(page, "parallel_regions", title, 10);
    PAGE_COLUMNS(page, {"visits", "Visits", UNIT_COUNT}, {"time_s", "Time per rank", UNIT_SECONDS},
                 {"share", "Of the run", UNIT_SHARE}, {"efficiency", "Efficiency", UNIT_EFFICIENCY},
                 {"load_balance", "Load balance", UNIT_EFFICIENCY},
                 {"scheduling_efficiency", "Scheduling", UNIT_EFFICIENCY},
                 {"tasks", "Tasks", UNIT_COUNT},
                 {"location", "Where", UNIT_TEXT, .names_row = true});
    FOR_EACH (const struct parallel_region, region, &run->teams->regions) {
        const struct team_time *time = &region->time;
        double time_s = region->length_ns / 1e9 / run->values[METRIC_RANKS];
        PAGE_NUMBERS(page, region->visits, time_s, time_s / events_span_s(run->values),
                     time->useful_ns / time->available_ns, 1 - time->uneven_ns / time->available_ns,
                     time->useful_ns / (time->available_ns - time->uneven_ns), region->tasks);
        page_text(page, region->name);
    }
}

void regions_section(struct page *page)
{
    const struct series *series = page->series;
    for (page->run = 0; page->run < series->count; page->run++) {
        const struct run *run = &series->items[page->run];
        if (!run->teams)
            continue;
        bool later_has = page->run + 1 < series->count && run[1].teams;
        regions_table(page, run, title_if_shown(page, "parallel regions", later_has));
    }
    page->run = NO_RUN;
}

static void add_curves(struct page *page, enum curve first, const char *const names[2],
                       struct axis axis, const char *name, const char *caption)
{
    for (page->run = 0; page->run < page->series->count; page->run++) {
        const struct run *run = &page->series->items[page->run];
        double length_s = (double)(run->focus.window.to_ns - run->focus.window.from_ns) / 1e9;
        struct chart chart = {.page = page,
                              .axes = {{"Time in the window", UNIT_SECONDS, SCALE_TIGHT}, axis}};
        for (size_t i = 0; run->sensors && i < 2; i++) {
            chart_series(&chart, names[i], chart_colour(i + 1), MARK_CURVE);
            for (size_t point = 0; point < CURVE_POINTS; point++)
                CHART_ADD(&chart, length_s * (double)(point + 1) / CURVE_POINTS,
                          run->sensors->curves[first + i][point]);
        }
        chart_finish(&chart, name,
                     page_format(page, "%s of %s.", caption, title_of(page->series, page->run)));
    }
    page->run = NO_RUN;
}

void energy_section(struct page *page)
{
    add_curves(page, CURVE_PACKAGE_POWER, (const char *const[]){"processors", "memory"},
               (struct axis){"Power of all nodes", UNIT_WATTS, SCALE_LINEAR}, "power", "The power");
}

static void add_mappings(struct page *page, const struct sensors *sensors)
{
    bool later_has = page->run + 1 < page->series->count;
    page_table(page, "allocations", title_if_shown(page, "large allocations", later_has), 10);
    PAGE_COLUMNS(page, {"rank", "Rank", UNIT_COUNT}, {"resident_bytes", "Resident", UNIT_BYTES},
                 {"touched_bytes", "Touched", UNIT_BYTES}, {"touched_share", "Share", UNIT_SHARE},
                 {"use", "Use", UNIT_TEXT}, {"name", "Mapping", UNIT_TEXT});
    FOR_EACH (const struct large_mapping, mapping, &sensors->mappings) {
        double share = mapping->touched_bytes / mapping->resident_bytes;
        PAGE_NUMBERS(page, mapping->rank, mapping->resident_bytes, mapping->touched_bytes, share);
        page_text(page, share >= 0.8 ? "hot" : share > 0.1 ? "partly hot" : "cold");
        page_text(page, mapping->name);
    }
}

void memory_section(struct page *page)
{
    for (page->run = 0; page->run < page->series->count; page->run++) {
        const struct sensors *sensors = page->series->items[page->run].sensors;
        if (sensors && sensors->mappings.count)
            add_mappings(page, sensors);
    }
    add_curves(page, CURVE_RESIDENT, (const char *const[]){"resident", "working set"},
               (struct axis){"Memory of the largest rank", UNIT_BYTES, SCALE_LINEAR}, "memory",
               "The memory");
}

void roofline_section(struct page *page)
{
    const struct series *series = page->series;
    struct chart chart = {.page = page,
                          .axes = {{"FLOP per byte of memory traffic", UNIT_AMOUNT, SCALE_LOG},
                                   {"FLOP/s per core", UNIT_AMOUNT, SCALE_LOG}}};
    double ridge = series->roof.flop_per_s / series->roof.bytes_per_s, least = ridge, most = ridge;
    for (size_t i = 0; i < series->count; i++) {
        const double *values = series->items[i].values;
        chart_series(&chart, title_of(series, i), chart_colour(i + 1), MARK_DOTS);
        CHART_ADD(&chart, values[METRIC_INTENSITY],
                  values[METRIC_FLOP_RATE] / values[METRIC_THREADS], 1.2);
        least = fmin(least, values[METRIC_INTENSITY]);
        most = fmax(most, values[METRIC_INTENSITY]);
    }
    if (chart.points.count && ridge > 0) {
        chart_series(&chart, "roof", CHART_GREY, MARK_CURVE);
        CHART_ADD(&chart, least / 4, least / 4 * series->roof.bytes_per_s);
        CHART_ADD(&chart, ridge, series->roof.flop_per_s);
        CHART_ADD(&chart, most * 4, series->roof.flop_per_s);
    }
    chart_finish(&chart, "roofline",
                 ridge > 0 ? "The roofline of one core."
                           : "The runs in the roofline's plane, without the machine's limits.");
}
