/* The findings of each run. */
#include "analyzer/results/findings.h"
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/value.h"
#include "analyzer/results/phases.h"

#include <math.h>

const char *finding_message(struct page *page, const struct run *run, const struct finding *finding)
{
    if (!finding->label || page->series->phase)
        return finding->message;
    const struct phase *phase = &run->phases->items[finding->label - 1];
    return page_format(page, "%s Phase %u has the largest part, and runs %s.", finding->message,
                       phase->id, phase->brief_location);
}

const char *saving_text(struct page *page, const struct run *run, const struct finding *finding)
{
    return page_format(page, "%s (%.0f%%%s)", quantity_time(finding->saving_s).text,
                       100 * finding->saving_s / run->values[METRIC_REPLAYED],
                       events_stop_early(run->values)
                           ? page_format(page, " of the %s that have events",
                                         quantity_time(run->values[METRIC_REPLAYED]).text)
                           : "");
}

const char *finding_headline(struct page *page, const struct run *run,
                             const struct finding *finding)
{
    return page_format(page, "%zu. %s: %s to save", (size_t)(finding - run->findings->items) + 1,
                       finding->kind->title, saving_text(page, run, finding));
}

void say_no_findings(struct page *page, size_t run)
{
    if (page->series->items[run].findings->has_jitter)
        PAGE_SAY(page,
                 "No findings for %s. Its ranks wait a little for each other, as bursts vary "
                 "in length, but no more than a machine's jitter explains.",
                 title_of(page->series, run));
    else
        PAGE_SAY(page, "No findings for %s: no fix that was tried saves %.0f%% of its runtime.",
                 title_of(page->series, run), 100 * NOTABLE_SHARE);
    /* Slower computation is found only where one piece of code explains it. */
    if (!page->is_report && page->series->items[run].values[METRIC_COMPUTATION] < 0.9)
        PAGE_SAY(
            page,
            "`poptrace clusters` on the same traces shows where computation scalability is lost.");
}

/* For programs: `compare` reads these from saved JSON, and a finding names its phase by id. */
static void add_phases(struct page *page, const struct phases *phases)
{
    page_table(page, "phases", NULL, 0);
    PAGE_COLUMNS(page, {"id", NULL, UNIT_COUNT}, {"time_s", NULL, UNIT_SECONDS},
                 {"location", NULL, UNIT_TEXT});
    for (size_t i = 0; i < phases->count; i++) {
        PAGE_NUMBERS(page, phases->items[i].id, phases->items[i].time_s);
        page_text(page, phases->items[i].location);
    }
}

static void add_table(struct page *page, const struct run *run)
{
    page_table(page, "findings", NULL, 0);
    PAGE_COLUMNS(page, {"kind", NULL, UNIT_TEXT}, {"saving_s", NULL, UNIT_SECONDS},
                 {"phase", NULL, UNIT_COUNT}, {"location", NULL, UNIT_TEXT},
                 {"message", NULL, UNIT_TEXT}, {"function", NULL, UNIT_TEXT});
    FOR_EACH (const struct finding, finding, run->findings) {
        page_text(page, finding->kind->key);
        uint32_t id = finding->label ? run->phases->items[finding->label - 1].id : 0;
        id = page->series->phase ? page->series->phase : id;
        PAGE_NUMBERS(page, finding->saving_s, id ? (double)id : NAN);
        page_text(page, finding->location);
        page_text(page, finding_message(page, run, finding));
        page_text(page, finding->function);
    }
    FOR_EACH (const struct finding, finding, run->findings) {
        page_table(page, "ranks", NULL, 0);
        page_nest(page, "findings", (size_t)(finding - run->findings->items));
        PAGE_COLUMNS(page, {"", NULL, UNIT_COUNT});
        for (size_t i = 0; i < finding->rank_count; i++)
            PAGE_NUMBERS(page, run->findings->ranks.items[finding->first_rank + i]);
    }
}

/* Programs get those of all runs, and people only those of the largest. */
void findings_section(struct page *page)
{
    const struct series *series = page->series;
    for (page->run = 0; page->run < series->count; page->run++) {
        const struct run *run = &series->items[page->run];
        if (!run->phases)
            continue;
        if (!series->phase)
            add_phases(page, run->phases);
        if (run->findings)
            add_table(page, run);
        if (!run->findings ||
            run->values[METRIC_THREADS] < ARRAY_LAST(series)->values[METRIC_THREADS])
            continue;
        if (run->findings->count)
            PAGE_SAY(page, "Findings for %s. Each saving is that of its fix alone.",
                     title_of(series, page->run));
        else
            say_no_findings(page, page->run);
        FOR_EACH (const struct finding, finding, run->findings)
            page_add(page, BLOCK_PARAGRAPH, NULL, finding_message(page, run, finding))->headline =
                finding_headline(page, run, finding);
    }
    page->run = NO_RUN;
}
