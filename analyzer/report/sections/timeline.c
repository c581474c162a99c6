/* Timelines as gnuplot draws them. */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"

const char *activity_name(struct page *page, const struct phases *phases, unsigned activity)
{
    static const char *const others[] = {"MPI", "I/O", "idle", NULL};
    if (activity >= ACTIVITY_MPI)
        return others[activity - ACTIVITY_MPI];
    return !activity ? "no phase"
           : activity <= phases->count
               ? page_format(page, "phase %u", phases->items[activity - 1].id)
               : NULL;
}

unsigned activity_colour(const struct phases *phases, unsigned activity)
{
    static const unsigned others[] = {0xD9D9D9, 0x5A3A2A, 0xF1EBDD, 0xFFFFFF};
    if (activity >= ACTIVITY_MPI)
        return others[activity - ACTIVITY_MPI];
    return activity && activity <= phases->count ? chart_colour(phases->items[activity - 1].id)
                                                 : 0x777777;
}

static void add_row(struct chart *chart, const struct timeline *timeline, size_t row,
                    unsigned activity, double origin_s)
{
    enum { STRIDE = TIMELINE_SLICES / 800 };
    const uint8_t *slices = timeline->row[row].slices;
    double slice_s = (timeline->to_s - timeline->from_s) / TIMELINE_SLICES,
           height = (double)timeline->threads / (double)timeline->rows,
           top = (double)row * height - 0.5;
    for (size_t from = 0, to; from < TIMELINE_SLICES; from = to) {
        for (to = from + STRIDE; to < TIMELINE_SLICES && slices[to] == slices[from];)
            to += STRIDE;
        if (slices[from] == activity)
            CHART_ADD(chart, timeline->from_s - origin_s + (double)from * slice_s,
                      top + 0.06 * height, timeline->from_s - origin_s + (double)to * slice_s,
                      top + 0.94 * height);
    }
}

static void add_timeline(struct page *page, size_t run, const struct timeline *timeline,
                         bool is_detail)
{
    const struct phases *phases = page->series->items[run].phases;
    bool hybrid = (double)timeline->threads > page->series->items[run].values[METRIC_RANKS];
    struct chart chart = {
        .page = page,
        .wide = true,
        .axes = {{is_detail ? page_format(page, "Time after %.6f s", timeline->from_s) : "Time",
                  UNIT_SECONDS, SCALE_TIGHT},
                 {hybrid ? "Thread" : "Rank", UNIT_COUNT, SCALE_ROWS}}};
    for (unsigned activity = 0; activity < ACTIVITY_NONE; activity++) {
        chart_series(&chart, activity_name(page, phases, activity),
                     activity_colour(phases, activity), MARK_BOXES);
        for (size_t row = 0; row < timeline->rows; row++)
            add_row(&chart, timeline, row, activity, is_detail ? timeline->from_s : 0);
    }
    chart_finish(&chart, is_detail ? "timeline-detail" : "timeline",
                 page_format(page, "%s of %s.", is_detail ? "A stretch" : "The whole",
                             title_of(page->series, run)));
}

void timeline_pictures(struct page *page, size_t run)
{
    const struct timelines *timelines = page->series->items[run].timelines;
    if (!timelines)
        return;
    page->run = run;
    add_timeline(page, run, &timelines->whole, false);
    add_timeline(page, run, &timelines->detail, true);
    page->run = NO_RUN;
}
