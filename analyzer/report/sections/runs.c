/* What is said of each run as a whole: its metrics for programs, and its warnings. */
#include "analyzer/report/sections/sections.h"
#include "common/text.h"

static bool is_listed(enum metric metric, enum runs_detail detail)
{
    return detail == RUNS_ALL_METRICS ? !metric_table[metric].is_only_compared
                                      : metric_table[metric].describes_run;
}

static const char *scaling_name(const struct series *series)
{
    return series->scaling == SCALING_WEAK ? "weak" : "strong";
}

static void add_metrics(struct page *page, const struct run *run, enum runs_detail detail)
{
    FOR_EACH_METRIC (metric) {
        /* Counts are scaled where a window cuts a burst, and are rounded back to whole numbers. */
        bool is_count = metric_table[metric].unit == UNIT_COUNT;
        double value = reported(page->series, run, metric);
        if (is_listed(metric, detail))
            page_field(page, metric_table[metric].key, NULL, is_count ? UNIT_COUNT : UNIT_AMOUNT,
                       is_count ? round(value) : value);
    }
}

static void add_for_json(struct page *page, const struct run *run, enum runs_detail detail)
{
    page->audience = FOR_JSON;
    page_add(page, BLOCK_RECORD, "", NULL);
    page_text_field(page, "trace", run->trace);
    page_text_field(page, "label", run->label);
    add_metrics(page, run, detail);
    if (detail != RUNS_SINGLE)
        page_field(page, "workload", NULL, UNIT_RATIO, run->workload);
    if (detail == RUNS_ALL_METRICS) {
        page_field(page, "whole_trace_s", NULL, UNIT_SECONDS, run->trace_s);
        page_field(page, "whole_trace_speedup", NULL, UNIT_RATIO, run->trace_speedup);
        page_field(page, "openmp", NULL, UNIT_FLAG, run_has_openmp(run));
    }
    page_add(page, BLOCK_RECORD, "unavailable", NULL);
    FOR_EACH_METRIC (metric)
        if (is_listed(metric, detail) && run->reasons[metric])
            page_text_field(page, metric_table[metric].key, run->reasons[metric]);
    page_add(page, BLOCK_RECORD, "", NULL);
    page_field(page, "complete", NULL, UNIT_FLAG, run->complete);
    page_field(page, "partial", NULL, UNIT_FLAG, run->partial);
    page_list(page, "warnings", &run->warnings);
    page_list(page, "notes", &run->notes);
    /* The key is there even if no findings were sought. */
    if (detail == RUNS_ALL_METRICS)
        page_table(page, "findings", NULL, 0);
}

static void add_for_csv(struct page *page, const struct run *run)
{
    page->audience = FOR_CSV;
    page_add(page, BLOCK_RECORD, "", NULL);
    PAGE_COLUMNS(page, {"scaling", NULL, UNIT_KEYWORD});
    page_text(page, scaling_name(page->series));
    add_metrics(page, run, RUNS_ALL_METRICS);
    PAGE_COLUMNS(page, {"complete", NULL, UNIT_KEYWORD});
    page_text(page, run->complete ? "true" : "false");
}

void runs_section(struct page *page, enum runs_detail detail)
{
    const struct series *series = page->series;
    page->lists_runs = detail != RUNS_SINGLE;
    if (page->lists_runs) {
        page_add(page, BLOCK_RECORD, "", NULL)->audience = FOR_JSON;
        page_text_field(page, "scaling", scaling_name(series));
        page_text_field(page, "model", model_name(series->model));
        PAGE_COLUMNS(page, {"options", NULL, UNIT_TEXT});
        page_literal(page, series->options);
        page_text_field(page, "reference", series_reference(series)->trace);
    }
    for (page->run = 0; page->run < series->count; page->run++) {
        add_for_json(page, &series->items[page->run], detail);
        if (detail == RUNS_ALL_METRICS)
            add_for_csv(page, &series->items[page->run]);
    }
    page->run = NO_RUN;
    page->audience = FOR_ALL;
}

const char *without_hint(struct page *page, const char *line)
{
    const char *command = page->is_report ? strstr(line, " (`poptrace ") : NULL;
    if (command && text_ends(line, ")"))
        return page_format(page, "%.*s", (int)(command - line), line);
    const char *option = page->is_report ? strstr(line, " --") : NULL,
               *clause = option ? memrchr(line, ';', (size_t)(option - line)) : NULL;
    return clause ? page_format(page, "%.*s", (int)(clause - line), line) : line;
}

bool warnings_section(struct page *page)
{
    size_t before = page->blocks.count;
    for (size_t i = 0; i < page->series->count; i++)
        for (size_t line = 0; line < page->series->items[i].warnings.count; line++)
            PAGE_SAY(page, "Warning, %s: %s.", title_of(page->series, i),
                     names_text(&page->series->items[i].warnings, line))
                ->audience = FOR_DOCUMENTS;
    return page->blocks.count > before;
}
