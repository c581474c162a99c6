#include "analyzer/findings/findings.h"
#include "analyzer/report/sections/pages.h"
#include "analyzer/report/writers/value.h"
#include "analyzer/results/titles.h"

#include <math.h>

static const char *finding_message(struct page *page, const struct run *run,
                                   const struct finding *finding)
{
    return finding->label ? page_format(page, "Phase %u %s",
                                        run->phases->items[finding->label - 1].id, finding->message)
                          : finding->message;
}

static const char *finding_headline(struct page *page, const struct run *run,
                                    const struct finding *finding)
{
    char words[32];
    size_t length = 0;
    for (const char *c = strcmp(finding->kind, "io") == 0         ? "File I/O"
                         : strcmp(finding->kind, "ipc_drop") == 0 ? "IPC drop"
                                                                  : finding->kind;
         *c && length + 1 < sizeof words; c++)
        words[length++] = (char)(*c == '_' ? ' ' : *c);
    words[length] = '\0';
    words[0] &= ~0x20;
    return page_format(page, "%s: %s (%.0f%%) to save", words,
                       quantity_time(finding->saving_s).text,
                       100 * finding->saving_s / run->values[METRIC_REPLAYED]);
}

static const char *section_of(const char *kind)
{
    static const char *const sections[][2] = {
        {"load_imbalance replicated_work ipc_drop", "phases"},
        {"serialization", "waits"},
        {"noise", "timeline"},
        {"measurement", "recording"},
        {"serial_section uneven_loop fine_tasks thread_overhead", "threads"}};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (strstr(sections[i][0], kind) && strcmp(kind, "io") != 0)
            return sections[i][1];
    return "profile";
}

static void say_finding(struct page *page, const struct run *run, size_t index)
{
    const struct finding *finding = &run->findings->items[index];
    const char *lead =
                   page_format(page, "%zu. %s", index + 1, finding_headline(page, run, finding)),
               *message = finding_message(page, run, finding);
    struct page_block *block = page->is_report ? page_add(page, BLOCK_PARAGRAPH, NULL, message)
                                               : PAGE_SAY(page, "%s. %s", lead, message);
    if (block && page->is_report) {
        block->lead = lead;
        block->link = section_of(finding->kind);
    }
}

/* For `compare`, and to say what a finding's phase is. */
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
                 {"message", NULL, UNIT_TEXT});
    for (const struct finding *finding = run->findings->items; finding < ARRAY_END(run->findings);
         finding++) {
        page_text(page, finding->kind);
        PAGE_NUMBERS(page, finding->saving_s,
                     finding->label ? (double)run->phases->items[finding->label - 1].id : NAN);
        page_text(page, finding->location);
        page_text(page, finding_message(page, run, finding));
    }
}

/* People get those of the largest runs, where scaling hurts most. */
void findings_page(struct page *page)
{
    const struct series *series = page->series;
    for (page->run = 0; page->run < series->count; page->run++) {
        const struct run *run = &series->items[page->run];
        if (!run->phases)
            continue;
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
            PAGE_SAY(page, "No findings for %s: no fix that was tried saves %.0f%% of its runtime.",
                     title_of(series, page->run), 100 * NOTABLE_SHARE);
        for (size_t i = 0; i < run->findings->count; i++)
            say_finding(page, run, i);
    }
    page->run = NO_RUN;
}
