/* What the analysis covers, what it leaves out, and how that part of the run is built. */
#include "analyzer/report/sections/assessment.h"
#include "analyzer/report/sections/timeline.h"
#include "analyzer/report/value.h"
#include "analyzer/results/phases.h"
#include "common/text.h"

static double window_s(const struct run *run)
{
    return seconds_of(interval_ns(run->focus.window));
}

/* Past --max-size the runtime is longer than the window, and leaves out nothing after it. */
static double after_window_s(const struct run *run)
{
    return run->trace_s - run->values[METRIC_WINDOW_START] -
           fmax(window_s(run), run->values[METRIC_RUNTIME]);
}

static bool has_default_window(const struct run *run)
{
    return run->focus.ends_at_finalize && !run->partial && window_s(run) == run->whole_s;
}

/* Where only the events stop early, the totals still tell how long the run took. */
static bool is_cut_short(const struct run *run)
{
    return run->partial && !events_stop_early(run->values);
}

const char *left_out_text(struct page *page)
{
    const double notable_share = 0.03;
    const struct run *run = assessed_run(page);
    double before_s = run->values[METRIC_WINDOW_START], after_s = fmax(after_window_s(run), 0),
           whole_s = fmax(run->trace_s, before_s + run->values[METRIC_RUNTIME]);
    if (before_s + after_s < notable_share * whole_s)
        return NULL;
    bool is_default = has_default_window(run), has_before = before_s >= (before_s + after_s) / 100,
         has_after = after_s >= (before_s + after_s) / 100;
    const char *before = page_format(
                   page, is_default ? "%s of start-up" : "%s before the window, with start-up",
                   quantity_time(before_s).text),
               *after = page_format(page, is_default ? "%s of shutdown" : "%s after the window",
                                    quantity_time(after_s).text);
    const char *text = page_format(
        page, "The analysis leaves out %s%s%s%s.", has_before ? before : "",
        !has_before || !has_after ? ""
        : is_default              ? " and "
                                  : ", and ",
        has_after ? after : "", run->leaves_out_pauses ? ", as measurement was off at times" : "");
    if (*page->series->scope)
        text = page_format(page, "%s It also leaves out all that is not %s.", text,
                           page->series->scope);
    text =
        page_format(page, "%s The %s%s%s takes %s", text,
                    is_cut_short(run) ? "recorded part of the run" : "whole run",
                    page->series->count > 1 ? " of " : "",
                    page->series->count > 1 ? title_of(page->series, page->series->count - 1) : "",
                    quantity_time(whole_s).text);
    return run != series_reference(page->series) && isfinite(run->trace_speedup)
               ? page_format(page, "%s, a speedup of %.1f.", text, run->trace_speedup)
               : page_format(page, "%s.", text);
}

void runtimes_table(struct page *page)
{
    const struct series *series = page->series;
    const struct run *reference = series_reference(series);
    if (series->count == 1)
        return;
    page_table(page, NULL, "Runtime and speedup", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Run", UNIT_TEXT}, {NULL, "Analyzed part", UNIT_SECONDS},
                 {NULL, "Its speedup", UNIT_RATIO}, {NULL, "Whole run", UNIT_SECONDS},
                 {NULL, "Its speedup", UNIT_RATIO}, {NULL, "Ideal speedup", UNIT_RATIO});
    FOR_EACH (const struct run, run, series) {
        page_text(page, title_of(series, (size_t)(run - series->items)));
        PAGE_NUMBERS(page, run->values[METRIC_RUNTIME], run->values[METRIC_SPEEDUP],
                     run->partial || events_stop_early(run->values) ? NAN : run->trace_s,
                     run->trace_speedup,
                     run->values[METRIC_THREADS] / reference->values[METRIC_THREADS]);
    }
}

static const char *run_words(const struct page *page)
{
    return page->series->count > 1 ? title_of(page->series, page->series->count - 1) : "the run";
}

static const char *loop_text(struct page *page, const struct run *run)
{
    size_t count = run->loop.iterations;
    double loop_s = seconds_of(interval_ns(run->loop.span));
    struct quantity_text period = quantity_time(loop_s / (double)count);
    const char *text =
        count < run->loop.all
            ? page_format(page, "It has %zu of them, from number %zu on, of %s on average.", count,
                          run->loop.first, period.text)
            : page_format(
                  page,
                  "A main loop of %zu iteration%s, of %s on average, takes %.0f%% of the window.",
                  count, plural(count), period.text, 100 * loop_s / window_s(run));
    return page_format(
        page, "%s They are counted at %s%s.", text, run->loop.place,
        run->loop.counts_few
            ? ", but only where long computation precedes it, so each may hold many steps"
            : "");
}

static void say_focus(struct page *page)
{
    const struct series *series = page->series;
    const struct run *run = assessed_run(page);
    double from_s = run->values[METRIC_WINDOW_START];
    const char *why =
        run->loop.iterations < run->loop.all
            ? page_format(page, ", which is a part of its main loop of %zu iterations",
                          run->loop.all)
        : run->iterations.count ? ", which is its main loop"
        : has_default_window(run) && run->runs_by_devices
            ? ", from the first work on a device to the last"
        : has_default_window(run) && from_s > 0 && after_window_s(run) > 0
            ? ", from the end of MPI_Init to the start of MPI_Finalize"
            : "";
    int decimals = (int)CLAMP(2 - floor(log10(window_s(run))), 0, 9);
    const char *text =
        page_format(page, "The analysis covers the window from %.*f s to %.*f s of %s%s.", decimals,
                    from_s, decimals, from_s + window_s(run), run_words(page), why);
    if (events_stop_early(run->values))
        text = page_format(page,
                           "%s The events stop there. So do the findings and the timeline, while "
                           "the runtime and load balance cover the rest too.",
                           text);
    if (*series->scope)
        text = page_format(page, "%s Within it, only %s counts.", text, series->scope);
    if (run->loop.iterations)
        text = page_format(page, "%s %s", text, loop_text(page, run));
    page_add(page, BLOCK_PARAGRAPH, NULL, text);
}

static void show_timeline(struct page *page)
{
    size_t index = page->series->count - 1;
    const struct timeline *timeline = assessed_run(page)->timeline;
    const char *title = run_words(page);
    struct timeline_view view = overview_of(assessed_run(page));
    timeline_show(page, index, &view, "window",
                  page_format(page, "What each rank of %s does over time.", title));
    view = (struct timeline_view){timeline->typical, BY_CALL, true};
    if (!page->is_interactive && interval_ns(view.time) > 0 &&
        interval_ns(view.time) < interval_ns(timeline->window))
        timeline_show(page, index, &view, "typical-iterations",
                      page_format(page, "%s of %s.",
                                  assessed_run(page)->loop.iterations ? "A few typical iterations"
                                                                      : "A short stretch",
                                  title));
}

void structure_section(struct page *page)
{
    const struct run *run = assessed_run(page);
    say_focus(page);
    if (run->timeline) {
        show_timeline(page);
        phases_table(page, run->phases, false);
    }
    functions_table(page, run->profile);
    flame_picture(page, run->profile);
    rank_map_picture(page, run);
}
