/* The plots of the compute phases, within a run and across the runs. */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"
#include "analyzer/results/phases.h"

#include <math.h>

/* A phase below this share of every run would only crowd the picture. */
#define DRAWN_SHARE 0.01

static struct axis axis_of(const struct feature *feature)
{
    bool is_duration = feature->top == NO_ID && !feature->is_ratio;
    return (struct axis){is_duration                                  ? "Length of a burst"
                         : strcmp(feature->name, "instructions") == 0 ? "Instructions of a burst"
                                                                      : feature->name,
                         is_duration ? UNIT_SECONDS : UNIT_AMOUNT, SCALE_LOG};
}

static double position_on(const struct grid *grid, const struct cell *cell, size_t axis)
{
    return grid_value(grid, cell->position, axis) /
           (axis_of(&grid->features[axis]).unit == UNIT_SECONDS ? 1e9 : 1);
}

/* A scatter plot of the bursts over two features. With only one, the other axis is the phase. */
void phase_pictures(struct page *page, size_t run)
{
    enum { MOST_DOTS = 1500 };
    const struct phases *phases = page->series->items[run].phases;
    const struct cells *cells = &phases->cells;
    bool flat = cells->grid.count == 1;
    struct chart chart = {.page = page,
                          .axes = {flat ? (struct axis){"Phase", UNIT_COUNT, SCALE_LINEAR}
                                        : axis_of(&cells->grid.features[1]),
                                   axis_of(&cells->grid.features[0])}};
    double most_ns = 0, least_ns = (double)cells->placed_ns / 1e6;
    for (size_t dots = SIZE_MAX; dots > MOST_DOTS;) {
        least_ns *= 2;
        dots = 0;
        for (size_t i = 0; i < cells->count; i++) {
            dots += cells->items[i].position && (double)cells->items[i].time_ns > least_ns;
            most_ns = fmax(most_ns, (double)cells->items[i].time_ns);
        }
    }
    for (uint32_t id = 0; id <= last_phase_id(page->series); id++) {
        const struct phase *phase = phases_with_id(phases, id);
        uint32_t label = phase ? (uint32_t)(phase - phases->items) + 1 : 0;
        chart_series(&chart,
                     flat ? NULL
                     : id ? page_format(page, "%u", id)
                          : "none",
                     id ? chart_colour(id) : CHART_GREY, MARK_DOTS);
        for (const struct cell *cell = cells->items; (phase || !id) && cell < ARRAY_END(cells);
             cell++)
            if (cell->label == label && cell->position && (double)cell->time_ns > least_ns)
                CHART_ADD(&chart, flat ? id + 0.0 : position_on(&cells->grid, cell, 1),
                          position_on(&cells->grid, cell, 0),
                          0.3 + 1.2 * sqrt(sqrt((double)cell->time_ns / most_ns)));
    }
    chart_finish(&chart, "scatter",
                 page_format(page, "The bursts of %s by phase. Larger marks hold more time.",
                             title_of(page->series, run)));
}

enum trend { TREND_DURATION, TREND_INSTRUCTIONS, TREND_CENTROID };

static void add_trend(struct page *page, enum trend kind, const char *name, const char *caption)
{
    const struct series *series = page->series;
    const struct axis threads = {"Ranks or threads", UNIT_COUNT, SCALE_RANKS},
                      ipc = {"IPC", UNIT_RATIO, SCALE_LINEAR};
    const struct axis duration = {"Time per rank or thread", UNIT_SECONDS, SCALE_LOG},
                      instructions = {"Instructions per rank or thread", UNIT_AMOUNT, SCALE_LOG};
    struct chart chart = {.page = page,
                          .axes = {kind == TREND_CENTROID ? ipc : threads,
                                   kind == TREND_DURATION ? duration : instructions}};
    for (uint32_t id = 1; id <= last_phase_id(series); id++) {
        bool drawn = false;
        for (size_t run = 0; run < series->count; run++)
            drawn |= phases_with_id(series->items[run].phases, id) &&
                     phases_with_id(series->items[run].phases, id)->share >= DRAWN_SHARE;
        chart_series(&chart, page_format(page, "%u", id), chart_colour(id), MARK_LINE);
        for (size_t run = 0; drawn && run < series->count; run++) {
            const struct phase *phase = phases_with_id(series->items[run].phases, id);
            double count = (double)series->items[run].phases->threads;
            if (phase)
                CHART_ADD(&chart,
                          kind == TREND_CENTROID ? phase->instructions / phase->cycles : count,
                          (kind == TREND_DURATION ? phase->time_s : phase->instructions) / count);
        }
    }
    chart_finish(&chart, name, caption);
}

static void add_counters(struct page *page)
{
    const struct series *series = page->series;
    const struct phases *reference = series_reference(series)->phases;
    struct chart chart = {.page = page,
                          .axes = {{"Ranks or threads", UNIT_COUNT, SCALE_RANKS},
                                   {"Total, relative to the reference", UNIT_RATIO, SCALE_LOG}}};
    for (size_t i = 0; i < reference->counter_names.count; i++) {
        const char *name = names_text(&reference->counter_names, i);
        chart_series(&chart, name, chart_colour(i + 1), MARK_LINE);
        for (size_t run = 0; run < series->count; run++) {
            const struct phases *phases = series->items[run].phases;
            uint32_t id = names_find(&phases->counter_names, name);
            CHART_ADD(&chart, (double)phases->threads,
                      id == NO_ID ? NAN : phases->counters[id] / reference->counters[i]);
        }
    }
    chart_finish(&chart, "counters", "Each counter, summed over all bursts.");
}

void tracking_pictures(struct page *page)
{
    add_trend(page, TREND_DURATION, "duration", "The time of each phase.");
    add_trend(page, TREND_INSTRUCTIONS, "instructions", "The instructions of each phase.");
    add_trend(page, TREND_CENTROID, "centroids",
              "The path of each phase's centre from run to run.");
    add_counters(page);
}

void histogram_section(struct page *page, size_t run)
{
    const struct histogram *histogram = page->series->items[run].histogram;
    if (!histogram)
        return;
    struct chart chart = {
        .page = page,
        .axes = {axis_of(&histogram->feature), {"Share of useful time", UNIT_SHARE, SCALE_LINEAR}}};
    enum unit unit = chart.axes[0].unit;
    const char *title = page_format(page, "Useful time by %s", histogram->feature.name);
    page_table(page, "histogram", title, SIZE_MAX);
    PAGE_COLUMNS(page, {"from", "From", unit}, {"to", "To", unit}, {"time_s", "Time", UNIT_SECONDS},
                 {"share", "Share", UNIT_SHARE});
    chart_series(&chart, NULL, chart_colour(1), MARK_BOXES);
    for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
        double scale = unit == UNIT_SECONDS ? 1e-9 : 1, from = scale * histogram_edge(bin),
               to = scale * histogram_edge(bin + 1),
               share = histogram->time_s[bin] / histogram->counted_s;
        if (share > 0)
            PAGE_NUMBERS(page, from, to, histogram->time_s[bin], share);
        if (share > 1e-4)
            CHART_ADD(&chart, from, 0, to, share);
    }
    chart_finish(&chart, "histogram", title);
}
