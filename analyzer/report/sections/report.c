/* The order of the whole report, which is that of a POP assessment, and what it says of sections
 * that it has to leave out. */
#include "analyzer/report/sections/assessment.h"
#include "analyzer/report/sections/timeline.h"
#include "analyzer/results/profile.h"

#include <math.h>

static void efficiency_section(struct page *page)
{
    PAGE_SAY(page, "Each factor %s. 100%% is perfect, and below 80%% is worth a look.",
             page->series->model == MODEL_ADDITIVE ? "has the losses of those indented under it"
                                                   : "is the product of those indented under it");
    pop_table_section(page);
    scopes_section(page);
}

static void scalability_section(struct page *page)
{
    runtimes_table(page);
    scaling_section(page);
}

/* The assessment has those of the largest run. Others of its size get theirs here. */
static void other_findings_section(struct page *page)
{
    const struct series *series = page->series;
    for (size_t i = 0; i + 1 < series->count; i++) {
        const struct run *run = &series->items[i];
        if (!run->findings ||
            run->values[METRIC_THREADS] < ARRAY_LAST(series)->values[METRIC_THREADS])
            continue;
        page_turn_to(page, i);
        FOR_EACH (const struct finding, finding, run->findings)
            finding_with_exhibit(page, i, finding);
        if (!run->findings->count)
            say_no_findings(page, i);
    }
}

static void other_timelines_section(struct page *page)
{
    for (size_t i = 0; i + 1 < page->series->count; i++) {
        if (!page->series->items[i].timeline)
            continue;
        page_turn_to(page, i);
        struct timeline_view view = overview_of(&page->series->items[i]);
        timeline_show(
            page, i, &view, "window",
            page_format(page, "What each rank of %s does over time.", title_of(page->series, i)));
    }
}

static void add_metrics(struct page *page, const char *title, const enum metric *metrics,
                        size_t count)
{
    page_table(page, NULL, title, SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Run", UNIT_TEXT});
    for (size_t i = 0; i < count; i++)
        PAGE_COLUMNS(page, {NULL, metric_table[metrics[i]].label, metric_table[metrics[i]].unit});
    for (size_t run = 0; run < page->series->count; run++) {
        bool known = false;
        for (size_t i = 0; i < count; i++)
            known |= isfinite(page->series->items[run].values[metrics[i]]);
        if (known)
            page_text(page, title_of(page->series, run));
        for (size_t i = 0; known && i < count; i++)
            PAGE_NUMBERS(page, reported(page->series, &page->series->items[run], metrics[i]));
    }
}

static void devices_section(struct page *page)
{
    enum metric metrics[METRIC_COUNT] = {METRIC_DEVICES};
    size_t count = 1;
    FOR_EACH_FACTOR (factor)
        if (factor_is_within(factor, METRIC_DEVICE_PARALLEL))
            metrics[count++] = factor;
    add_metrics(page, "How busy the accelerators are", metrics, count);
    for (size_t run = 0; run < page->series->count; run++) {
        const struct profile *profile = page->series->items[run].profile;
        if (profile && profile->devices.count) {
            page_turn_to(page, run);
            kernels_section(page, profile);
        }
    }
}

static void arithmetic_section(struct page *page)
{
    static const enum metric metrics[] = {
        METRIC_FLOP_RATE, METRIC_VECTORIZATION,   METRIC_INTENSITY, METRIC_RETIRING,
        METRIC_FRONT_END, METRIC_BAD_SPECULATION, METRIC_BACK_END};
    add_metrics(page, "From the counters", metrics, COUNT_OF(metrics));
    roofline_section(page);
}

static void all_energy_section(struct page *page)
{
    static const enum metric metrics[] = {METRIC_ENERGY, METRIC_PACKAGE_ENERGY, METRIC_DRAM_ENERGY,
                                          METRIC_POWER, METRIC_FLOP_PER_WATT};
    add_metrics(page, "Of the whole nodes, in the window", metrics, COUNT_OF(metrics));
    energy_section(page);
}

static void all_memory_section(struct page *page)
{
    static const enum metric metrics[] = {METRIC_RESIDENT, METRIC_WORKING_SET};
    add_metrics(page, "Of the largest rank", metrics, COUNT_OF(metrics));
    memory_section(page);
}

static void recording_section(struct page *page)
{
    const struct series *series = page->series;
    page_table(page, NULL, "The traces", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Run", UNIT_TEXT}, {NULL, "Window from", UNIT_SECONDS},
                 {NULL, "Lasting", UNIT_SECONDS}, {NULL, "Messages", UNIT_COUNT},
                 {NULL, "Complete", UNIT_FLAG}, {NULL, "Trace", UNIT_TEXT});
    for (size_t i = 0; i < series->count; i++) {
        const double *values = series->items[i].values;
        page_text(page, title_of(series, i));
        PAGE_NUMBERS(page, values[METRIC_WINDOW_START], values[METRIC_RUNTIME],
                     values[METRIC_MESSAGES], series->items[i].complete);
        page_text(page, series->items[i].trace);
    }
    size_t first = page->blocks.count;
    warnings_section(page);
    for (size_t i = 0; i < series->count; i++)
        for (size_t j = 0; series->items[i].findings && j < series->items[i].findings->count; j++)
            if (series->items[i].findings->items[j].always_shown)
                PAGE_SAY(page, "Warning, %s: %s", title_of(series, i),
                         series->items[i].findings->items[j].message);
    if (page->blocks.count == first)
        PAGE_SAY(page, "There were no warnings.");
}

static bool shows_something(const struct page *page, size_t first)
{
    bool shows = false;
    for (const struct page_block *block = page->blocks.items + first;
         block < ARRAY_END(&page->blocks); block++)
        shows |= block->kind == BLOCK_TABLE ? block->text && block->cells.count
                                            : block->kind != BLOCK_HEADING;
    return shows;
}

#define SUMMARY_NAMES "Summary|Verdict|"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that the table reads */
static const struct section {
    enum block_kind kind;
    const char *key, *title;
    void (*fill)(struct page *page); /* without a key it adds sections of its own */
    const char *note_names;          /* the headings in the analyst's notes that belong to it */
    const char *lacks;               /* why it may be empty; NULL if that needs no word */
    bool needs_events;
} sections[] = {
    {BLOCK_SECTION, "background", "Background", background_section, "Background|"},
    {BLOCK_SECTION, "structure", "Structure and focus of analysis", structure_section,
     "Structure|Focus of analysis|Structure and focus of analysis|"},
    {BLOCK_SECTION, "scaling", "Scalability", scalability_section, "Scalability|Scaling|",
     "It takes runs of several sizes."},
    {BLOCK_SECTION, "efficiency", "Efficiency", efficiency_section, "Efficiency|"},
    {BLOCK_SECTION, .fill = low_factor_sections},
    {BLOCK_SECTION, "findings", "Conclusions", conclusions_section,
     "Conclusions|Conclusion|Recommendations|"},
    {BLOCK_DETAILS, "other-findings", "Findings of the other runs of that size",
     other_findings_section},
    {BLOCK_DETAILS, "iterations", "Iterations", iterations_section},
    {BLOCK_DETAILS, "phases", "Compute phases", phases_section, NULL, "", true},
    {BLOCK_DETAILS, "profile", "Profile", profile_section},
    {BLOCK_DETAILS, "waits", "Waits and the critical path", waits_section, NULL,
     "They take a trace that can be replayed, and an analysis of the whole window.", true},
    {BLOCK_DETAILS, "timeline", "Timelines of the other runs", other_timelines_section},
    {BLOCK_DETAILS, "threads", "Threads", regions_section, NULL, "No OpenMP region was recorded.",
     true},
    {BLOCK_DETAILS, "devices", "Devices", devices_section, NULL, "No accelerator was recorded."},
    {BLOCK_DETAILS, "arithmetic", "Arithmetic", arithmetic_section, NULL,
     "No counters of floating-point operations or pipeline slots were recorded."},
    {BLOCK_DETAILS, "energy", "Energy", all_energy_section, NULL, "No energy sensor was recorded."},
    {BLOCK_DETAILS, "memory", "Memory", all_memory_section, NULL,
     "The use of memory was not recorded."},
    {BLOCK_DETAILS, "recording", "Traces and warnings", recording_section},
};

/* False if it has nothing to show, and so is left out. */
static bool add_section(struct page *page, const struct section *section, const char *notes,
                        const char *all_names)
{
    size_t first = page->blocks.count;
    page->run = NO_RUN;
    if (section->key)
        page_add(page, section->kind, section->key, section->title);
    if (section->note_names)
        analyst_notes_add(page, notes, section->note_names, all_names, NOTES_OPENING);
    section->fill(page);
    page->run = NO_RUN;
    if (section->note_names)
        analyst_notes_add(page, notes, section->note_names, all_names, NOTES_SUBSECTIONS);
    if (!section->key || shows_something(page, first + 1))
        return true;
    page_cut(page, first);
    return false;
}

static void add_own_notes(struct page *page, const char *notes, const char *all_names)
{
    size_t first = page->blocks.count;
    page_add(page, BLOCK_SECTION, "notes", "The analyst's notes");
    analyst_notes_add(page, notes, NULL, all_names, NOTES_ALL);
    if (page->blocks.count == first + 1)
        page_cut(page, first);
}

void report_sections(struct page *page, const char *notes)
{
    enum { WIDGET_BYTES = 2300000 };
    bool is_shown[COUNT_OF(sections)], has_events = false;
    const char *all_names = SUMMARY_NAMES;
    FOR_EACH (const struct run, run, page->series)
        has_events |= !run->only_totals;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        all_names = page_format(page, "%s%s", all_names,
                                sections[i].note_names ? sections[i].note_names : "");
    verdict_section(page);
    analyst_notes_add(page, notes, SUMMARY_NAMES, all_names, NOTES_ALL);
    add_own_notes(page, notes, all_names);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        is_shown[i] = add_section(page, &sections[i], notes, all_names);
    page_table(page, NULL, "Left out for lack of data", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Section", UNIT_TEXT}, {NULL, "Why", UNIT_TEXT});
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!is_shown[i] && sections[i].lacks) {
            page_text(page, sections[i].title);
            page_text(page, sections[i].needs_events && !has_events
                                ? "It takes a recording with events, and not with --summary."
                                : sections[i].lacks);
        }
    }
    page_add(page, BLOCK_DETAILS, "terms", "Terms");
    terms_section(page);
    if (page->is_interactive)
        timelines_add_data(page, WIDGET_BYTES);
}
