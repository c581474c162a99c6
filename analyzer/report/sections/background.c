/* What was run, when, and on what. */
#include "analyzer/report/sections/assessment.h"
#include "common/files.h"
#include "common/text.h"

#include <stddef.h>

/* Such a program says nothing of the application, and the script that it runs does. */
static bool is_interpreter(const char *program)
{
    return text_starts(program, "python") || strcmp(program, "julia") == 0;
}

const char *application_name(struct page *page)
{
    const char *words = assessed_run(page)->background.command, *name = "";
    for (; *words && (!*name || *name == '-' || is_interpreter(name));
         words += strspn(words, " ")) {
        name = path_name(page_format(page, "%.*s", (int)strcspn(words, " "), words));
        words += strcspn(words, " ");
    }
    return *name ? name : title_of(page->series, page->series->count - 1);
}

static const struct fact {
    const char *label;
    size_t offset; /* of its text in struct background */
} facts[] = {
    {"Command", offsetof(struct background, command)},
    {"Date", offsetof(struct background, date)},
    {"Processor", offsetof(struct background, cpu_name)},
    {"MPI library", offsetof(struct background, mpi_library)},
    {"Names of the nodes", offsetof(struct background, nodes)},
    {"Recorder", offsetof(struct background, producer)},
    {"Format of the trace", offsetof(struct background, format)},
};

static const char *fact_of(const struct run *run, const struct fact *fact)
{
    return (const char *)&run->background + fact->offset;
}

static bool is_shared(const struct series *series, const struct fact *fact)
{
    bool is = true;
    FOR_EACH (const struct run, run, series)
        is &= strcmp(fact_of(run, fact), fact_of(series->items, fact)) == 0;
    return is;
}

static void add_shared_facts(struct page *page)
{
    const struct series *series = page->series;
    page_table(page, NULL, "", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "", UNIT_TEXT}, {NULL, "", UNIT_TEXT});
    const char *unknown = "";
    if (*assessed_run(page)->background.command) {
        page_text(page, "Application");
        page_text(page, application_name(page));
    }
    for (const struct fact *fact = facts; fact < facts + COUNT_OF(facts); fact++) {
        const char *text = fact_of(series->items, fact);
        if (is_shared(series, fact) && *text) {
            page_text(page, fact->label);
            page_text(page, text);
        } else if (is_shared(series, fact)) {
            unknown = page_format(page, "%s%s%s", unknown, *unknown ? ", " : "", fact->label);
        }
    }
    if (*unknown) {
        page_text(page, "Not in the trace");
        page_text(page, unknown);
    }
    if (*series->options) {
        page_text(page, "Options of the analysis");
        page_text(page, series->options);
    }
}

void background_section(struct page *page)
{
    const struct series *series = page->series;
    bool has_threads = false;
    FOR_EACH (const struct run, run, series)
        has_threads |= run->values[METRIC_THREADS] > run->values[METRIC_RANKS];
    add_shared_facts(page);
    page_table(page, NULL, series->count > 1 ? "The runs" : "The run", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Run", UNIT_TEXT}, {NULL, "Ranks", UNIT_COUNT},
                 {NULL, has_threads ? "Threads" : NULL, UNIT_COUNT}, {NULL, "Nodes", UNIT_COUNT},
                 {NULL, "Whole run", UNIT_SECONDS});
    for (const struct fact *fact = facts; fact < facts + COUNT_OF(facts); fact++)
        PAGE_COLUMNS(page, {NULL, is_shared(series, fact) ? NULL : fact->label, UNIT_TEXT});
    FOR_EACH (const struct run, run, series) {
        page_text(page, title_of(series, (size_t)(run - series->items)));
        PAGE_NUMBERS(page, run->values[METRIC_RANKS], run->values[METRIC_THREADS],
                     run->values[METRIC_NODES],
                     events_stop_early(run->values) ? NAN : run->trace_s);
        for (const struct fact *fact = facts; fact < facts + COUNT_OF(facts); fact++)
            page_text(page, fact_of(run, fact));
    }
}
