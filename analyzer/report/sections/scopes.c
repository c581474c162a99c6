/* The POP tables of the main phases or regions. */
#include "analyzer/report/sections/sections.h"

/* For programs: a row for each, with the metrics of one run. */
static void add_rows(struct page *page, const struct series *series)
{
    page_table(page, "scopes", NULL, 0);
    PAGE_COLUMNS(page, {"phase", NULL, UNIT_COUNT}, {"name", NULL, UNIT_TEXT});
    FOR_EACH_METRIC (metric)
        if (!metric_table[metric].is_only_compared)
            PAGE_COLUMNS(page, {metric_table[metric].key, NULL, metric_table[metric].unit});
    for (size_t i = 0; i < series->scope_count; i++) {
        const struct series *scope = &series->scopes[i];
        PAGE_NUMBERS(page, scope->phase ? (double)scope->phase : NAN);
        page_text(page, scope->name);
        FOR_EACH_METRIC (metric)
            if (!metric_table[metric].is_only_compared)
                PAGE_NUMBERS(page, reported(scope, &scope->items[page->run], metric));
    }
}

void scopes_section(struct page *page)
{
    const struct series *series = page->series;
    for (page->run = 0; series->scopes && page->run < series->count; page->run++)
        add_rows(page, series);
    page->run = NO_RUN;
    for (size_t i = 0; i < series->scope_count; i++) {
        page->series = &series->scopes[i];
        page_add(page, BLOCK_HEADING, NULL, page_format(page, "In %s", page->series->scope));
        pop_table_alone(page);
    }
    page->series = series;
}
