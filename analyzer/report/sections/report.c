/* The order of the whole report, and what it says of sections that it has to leave out. */
#include "analyzer/report/sections/sections.h"

#include <math.h>

static void efficiency_section(struct page *page)
{
    PAGE_SAY(page, "Each factor %s. 100%% is perfect, and below 80%% is worth a look.",
             page->series->model == MODEL_ADDITIVE ? "has the losses of those indented under it"
                                                   : "is the product of those indented under it");
    pop_table_section(page);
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
    PAGE_COLUMNS(page, {NULL, "Run", UNIT_TEXT}, {NULL, "Ranks", UNIT_COUNT},
                 {NULL, "Threads", UNIT_COUNT}, {NULL, "Nodes", UNIT_COUNT},
                 {NULL, "Window from", UNIT_SECONDS}, {NULL, "Lasting", UNIT_SECONDS},
                 {NULL, "Messages", UNIT_COUNT}, {NULL, "Complete", UNIT_FLAG},
                 {NULL, "Source", UNIT_TEXT});
    for (size_t i = 0; i < series->count; i++) {
        const double *values = series->items[i].values;
        page_text(page, title_of(series, i));
        PAGE_NUMBERS(page, values[METRIC_RANKS], values[METRIC_THREADS], values[METRIC_NODES],
                     values[METRIC_WINDOW_START], values[METRIC_RUNTIME], values[METRIC_MESSAGES],
                     series->items[i].complete);
        page_text(page, series->items[i].origin);
    }
    if (!warnings_section(page))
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

void report_sections(struct page *page)
{
    static const struct {
        const char *key, *title;
        void (*fill)(struct page *page);
        const char *how; /* to get it */
        bool needs_events;
    } sections[] = {
        {"efficiency", "Efficiency", efficiency_section, ""},
        {"findings", "Findings", findings_section,
         "they need a trace that can be replayed, and no --no-findings", true},
        {"scaling", "Speedup", scaling_section,
         "give runs of several sizes; with three or more, --project extends them"},
        {"scopes", "Efficiency of each phase or region", scopes_section,
         "add --per phase or --per region", true},
        {"iterations", "Iterations", iterations_section, "add --window auto", true},
        {"phases", "Compute phases", phases_section, "", true},
        {"profile", "Profile", profile_section, ""},
        {"waits", "Waits and the critical path", waits_section,
         "they need a trace that can be replayed, and no --region", true},
        {"timeline", "Timeline", timelines_section, "", true},
        {"threads", "Threads", regions_section,
         "record an OpenMP program, with --openmp if GCC built it", true},
        {"devices", "Devices", devices_section,
         "give a trace of Score-P with CUDA, HIP or OpenCL streams"},
        {"arithmetic", "Arithmetic", arithmetic_section,
         "record with --counters flops or topdown, on a machine with hardware counters"},
        {"energy", "Energy", all_energy_section,
         "record with poptrace on nodes whose powercap or hwmon sensors can be read"},
        {"memory", "Memory", all_memory_section,
         "record with poptrace, and add --working-set 1s for the pages in use"},
        {"recording", "How it was recorded", recording_section, ""},
    };
    bool left_out[COUNT_OF(sections)];
    bool has_events = false;
    FOR_EACH (const struct run, run, page->series)
        has_events |= !run->only_totals;
    verdict_section(page);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        size_t first = page->blocks.count;
        page->run = NO_RUN;
        page_add(page, BLOCK_SECTION, sections[i].key, sections[i].title);
        sections[i].fill(page);
        if ((left_out[i] = !shows_something(page, first + 1)))
            page_cut(page, first);
    }
    page_table(page, NULL, "Left out for lack of data", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Section", UNIT_TEXT}, {NULL, "How to get it", UNIT_TEXT});
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (left_out[i]) {
            page_text(page, sections[i].title);
            page_text(page, sections[i].needs_events && !has_events
                                ? "record events, and not with --summary"
                                : sections[i].how);
        }
    }
}
