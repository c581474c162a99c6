/* The order of the whole report, and what it says of sections that it has to leave out. */
#include "analyzer/report/sections/pages.h"
#include "analyzer/report/writers/value.h"
#include "analyzer/results/titles.h"

#include <math.h>

static void heat_map_page(struct page *page)
{
    PAGE_SAY(page, "Each factor %s. 100%% is perfect, and below 80%% is worth a look.",
             page->series->model == MODEL_ADDITIVE ? "has the losses of those indented under it"
                                                   : "is the product of those indented under it");
    page_add(page, BLOCK_HEAT_MAP, NULL, NULL);
}

static void metrics_page(struct page *page, const char *title, const enum metric *metrics,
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
            PAGE_NUMBERS(page, page->series->items[run].values[metrics[i]]);
    }
}

static void devices_page(struct page *page)
{
    static const enum metric metrics[] = {METRIC_DEVICES, METRIC_DEVICE_PARALLEL,
                                          METRIC_DEVICE_LOAD_BALANCE, METRIC_DEVICE_COMMUNICATION,
                                          METRIC_DEVICE_ORCHESTRATION};
    metrics_page(page, "How busy the accelerators are", metrics, COUNT_OF(metrics));
}

static void arithmetic_page(struct page *page)
{
    static const enum metric metrics[] = {
        METRIC_FLOP_RATE, METRIC_VECTORIZATION,   METRIC_INTENSITY, METRIC_RETIRING,
        METRIC_FRONT_END, METRIC_BAD_SPECULATION, METRIC_BACK_END};
    metrics_page(page, "From the counters", metrics, COUNT_OF(metrics));
    roofline_page(page);
}

static void all_energy_page(struct page *page)
{
    static const enum metric metrics[] = {METRIC_ENERGY, METRIC_PACKAGE_ENERGY, METRIC_DRAM_ENERGY,
                                          METRIC_POWER, METRIC_FLOP_PER_WATT};
    metrics_page(page, "Of the whole nodes, in the window", metrics, COUNT_OF(metrics));
    energy_page(page);
}

static void all_memory_page(struct page *page)
{
    static const enum metric metrics[] = {METRIC_RESIDENT, METRIC_WORKING_SET};
    metrics_page(page, "Of the largest rank", metrics, COUNT_OF(metrics));
    memory_page(page);
}

static void recording_page(struct page *page)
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
    if (!warnings_page(page))
        PAGE_SAY(page, "There were no warnings.");
}

bool warnings_page(struct page *page)
{
    size_t before = page->blocks.count;
    for (size_t i = 0; i < page->series->count; i++)
        for (size_t line = 0; line < page->series->items[i].warnings.count; line++)
            PAGE_SAY(page, "Warning, %s: %s.", title_of(page->series, i),
                     names_text(&page->series->items[i].warnings, line));
    return page->blocks.count > before;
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

void report_page(struct page *page)
{
    static const struct {
        const char *key, *title;
        void (*fill)(struct page *page);
        const char *how; /* to get it */
    } sections[] = {
        {"efficiency", "Efficiency", heat_map_page, ""},
        {"findings", "Findings", findings_page,
         "they need a trace that can be replayed, and neither --region nor --no-findings"},
        {"scaling", "Speedup", scaling_page,
         "give runs of several sizes; with three or more, --project extends them"},
        {"iterations", "Iterations", iterations_page, "add --window auto"},
        {"phases", "Compute phases", phases_page, ""},
        {"profile", "MPI profile", profile_page, ""},
        {"waits", "Waits and the critical path", waits_page,
         "they need a trace that can be replayed, and no --region"},
        {"timeline", "Timeline", timelines_page, ""},
        {"threads", "Threads", regions_page,
         "record an OpenMP program, with --openmp if GCC built it"},
        {"devices", "Devices", devices_page,
         "give a trace of Score-P with CUDA, HIP or OpenCL streams"},
        {"arithmetic", "Arithmetic", arithmetic_page,
         "record with --counters flops or topdown, on a machine with hardware counters"},
        {"energy", "Energy", all_energy_page,
         "record with poptrace on nodes whose powercap or hwmon sensors can be read"},
        {"memory", "Memory", all_memory_page,
         "record with poptrace, and add --working-set 1s for the pages in use"},
        {"recording", "How it was recorded", recording_page, ""},
    };
    bool left_out[COUNT_OF(sections)];
    verdict_page(page);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        size_t first = page->blocks.count;
        page->run = NO_RUN;
        page_add(page, BLOCK_SECTION, sections[i].key, sections[i].title);
        sections[i].fill(page);
        if ((left_out[i] = !page->failed && !shows_something(page, first + 1)))
            page_cut(page, first);
    }
    page_table(page, NULL, "Left out for lack of data", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Section", UNIT_TEXT}, {NULL, "How to get it", UNIT_TEXT});
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (left_out[i]) {
            page_text(page, sections[i].title);
            page_text(page, sections[i].how);
        }
    }
}
