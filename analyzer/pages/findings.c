#include "analyzer/findings/findings.h"
#include "analyzer/pages/pages.h"
#include "analyzer/render/value.h"
#include "analyzer/titles.h"

#include <math.h>

const char *finding_message(struct page *page, const struct run *run, const struct finding *finding)
{
    return finding->label ? page_format(page, "Phase %u %s",
                                        run->phases->items[finding->label - 1].id, finding->message)
                          : finding->message;
}

const char *finding_headline(struct page *page, const struct run *run,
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
    return page_format(page, "%s, %s (%.0f%%)", words, quantity_time(finding->saving_s).text,
                       100 * finding->saving_s / run->values[FIGURE_REPLAYED]);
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
        if (run->findings)
            add_table(page, run);
        if (!run->findings ||
            run->values[FIGURE_THREADS] < ARRAY_LAST(series)->values[FIGURE_THREADS])
            continue;
        if (run->findings->count)
            PAGE_SAY(page, "Findings for %s, each with what its fix alone would save:",
                     title_of(series, page->run));
        else
            PAGE_SAY(page, "No findings for %s: no fix that was tried saves %.0f%% of its runtime.",
                     title_of(series, page->run), 100 * NOTABLE_SHARE);
        for (size_t i = 0; i < run->findings->count; i++)
            PAGE_SAY(page, "%zu. %s. %s", i + 1,
                     finding_headline(page, run, &run->findings->items[i]),
                     finding_message(page, run, &run->findings->items[i]));
    }
    page->run = NO_RUN;
}
