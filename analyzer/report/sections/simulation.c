/* What `simulate` says. */
#include "analyzer/results/simulation.h"
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"

static void add_network(struct page *page, const struct whatif_network *network)
{
    page_table(page, "network", "The network", SIZE_MAX);
    PAGE_COLUMNS(page, {"link", "Link", UNIT_TEXT}, {"latency_s", "Latency", UNIT_SECONDS},
                 {"overhead_s", "Overhead", UNIT_SECONDS},
                 {"bandwidth_bytes_per_s", "Bandwidth a second", UNIT_BYTES},
                 {"eager_limit_bytes", "Eager limit", UNIT_BYTES});
    for (size_t link = 0; link < LINK_COUNT; link++) {
        page_text(page, link == LINK_WITHIN_NODE ? "within nodes" : "between nodes");
        PAGE_NUMBERS(page, network->links[link].latency_ns / 1e9,
                     network->links[link].overhead_ns / 1e9, 1e9 / network->links[link].ns_per_byte,
                     (double)network->eager_limit_bytes);
    }
}

static void add_device_shares(struct page *page, const struct simulation_result *result)
{
    page_table(page, "device_shares", "The work that each device should get", 32);
    PAGE_COLUMNS(page, {"rank", "Rank", UNIT_COUNT}, {"device", "Device", UNIT_TEXT},
                 {"time_s", "Takes now", UNIT_SECONDS},
                 {"factor", "Times its present work", UNIT_RATIO},
                 {"share", "Its new share", UNIT_SHARE}, {"model", "Model", UNIT_TEXT});
    FOR_EACH (const struct device_share, device, &result->devices) {
        PAGE_NUMBERS(page, device->rank);
        page_text(page, device->name);
        PAGE_NUMBERS(page, device->time_s, device->time_s > 0 ? device->factor : NAN,
                     device->share);
        page_text(page, device->model);
    }
    if (result->devices.count > 1)
        PAGE_SAY(
            page, "%s",
            result->devices_are_unlike
                ? "The devices are of different models, which are taken to have equal work now, so "
                  "faster ones get more."
                : "The trace names no difference in model. The shares hold if the devices now "
                  "have equal work and differ in speed. The factors hold if it is the work that "
                  "differs.");
}

static void add_shares(struct page *page, const struct simulation_result *result)
{
    page_table(page, "shares", "The work that each rank should get", 32);
    PAGE_COLUMNS(page, {"rank", "Rank", UNIT_COUNT}, {"time_s", "Takes now", UNIT_SECONDS},
                 {"factor", "Times its present work", UNIT_RATIO},
                 {"share", "Its new share", UNIT_SHARE});
    FOR_EACH (const struct rank_share, rank, &result->shares)
        PAGE_NUMBERS(page, (double)(rank - result->shares.items), rank->time_s,
                     rank->time_s > 0 ? rank->balanced_s / rank->time_s : NAN, rank->share);
    PAGE_SAY(page, "%s",
             result->shares_by_devices
                 ? "That is the work of the ranks' devices. A rank without one keeps its own."
             : result->some_idle
                 ? "Some ranks have no such work now, so all are taken to be equally fast."
             : result->shares_by_instructions
                 ? "Work is counted in instructions, so faster ranks get more."
                 : "Without instruction counts, the shares hold if the ranks now have equal work "
                   "and differ in speed. The factors hold if it is the work that differs.");
    if (result->devices.count)
        add_device_shares(page, result);
    page_table(page, "uneven_phases", "The phases that were evened out", SIZE_MAX);
    PAGE_COLUMNS(page, {"phase", "Phase", UNIT_COUNT}, {"rank", "Busiest rank", UNIT_COUNT},
                 {"time_s", "Takes now", UNIT_SECONDS}, {"balanced_s", "Would take", UNIT_SECONDS},
                 {"name", "Function", UNIT_TEXT});
    FOR_EACH (const struct phase_share, phase, &result->phases) {
        PAGE_NUMBERS(page, phase->id, (double)phase->rank, phase->time_s, phase->target_s);
        page_text(page, phase->name);
    }
}

static void add_sweep(struct page *page, const struct simulation_result *result)
{
    static const struct column tolerances[] = {{"latency_for_1_percent_s", "1% slower"},
                                               {"latency_for_5_percent_s", "5% slower"},
                                               {"latency_for_10_percent_s", "10% slower"}};
    struct chart chart = {.page = page,
                          .axes = {{"Added latency", UNIT_SECONDS, SCALE_LOG},
                                   {"Runtime", UNIT_SECONDS, SCALE_LINEAR}}};
    chart_series(&chart, NULL, chart_colour(1), MARK_LINE);
    page_table(page, "sweep", "With more latency", SIZE_MAX);
    PAGE_COLUMNS(page, {"added_latency_s", "Added", UNIT_SECONDS},
                 {"runtime_s", "Runtime", UNIT_SECONDS}, {"slowdown", "Slower by", UNIT_SHARE});
    for (size_t i = 0; i < result->sweep_count; i++) {
        PAGE_NUMBERS(page, result->sweep[i].added_latency_s, result->sweep[i].runtime_s,
                     result->sweep[i].runtime_s / result->sweep[0].runtime_s - 1);
        CHART_ADD(&chart, result->sweep[i].added_latency_s, result->sweep[i].runtime_s);
    }
    page_add(page, BLOCK_RECORD, "tolerance", "Added latency that makes it");
    for (size_t i = 0; i < COUNT_OF(tolerances); i++)
        page_field(page, tolerances[i].key, tolerances[i].label, UNIT_SECONDS,
                   result->tolerances_s[i]);
    chart_finish(&chart, "sweep", "The runtime with more latency.");
}

void simulation_section(struct page *page, const struct simulation_request *request,
                        const struct simulation_result *result)
{
    const struct interval *window = &page->series->items[0].focus.window;
    double runtime_s = (double)(window->to_ns - window->from_ns) / 1e9;
    page->run = 0;
    page_add(page, BLOCK_RECORD, "",
             request->network.is_modelled ? "On the network below"
                                          : "On the network that the run had");
    page_field(page, "runtime_s", "Measured runtime", UNIT_SECONDS, runtime_s);
    /* A fitted network misses the measured runtime a little, which must not pass for a saving. */
    double before_s = request->fitted ? result->calibrated_s : runtime_s;
    if (request->fitted)
        page_field(page, "calibrated_runtime_s", "Replayed without a change", UNIT_SECONDS,
                   before_s);
    page_field(page, "predicted_runtime_s", "Predicted runtime", UNIT_SECONDS, result->predicted_s);
    page_field(page, "saving_s", "Saving", UNIT_SECONDS, before_s - result->predicted_s);
    page_field(page, "speedup", "Speedup", UNIT_RATIO, before_s / result->predicted_s);
    if (request->network.is_modelled)
        add_network(page, &request->network);
    if (request->borrowed_link == LINK_WITHIN_NODE ||
        (request->borrowed_link == LINK_BETWEEN_NODES &&
         page->series->items[0].values[METRIC_NODES] > 1))
        PAGE_SAY(page,
                 "The calibration saw nothing travel %s nodes, and takes those costs to be like "
                 "the others.",
                 request->borrowed_link == LINK_WITHIN_NODE ? "within" : "between");
    if (request->balances)
        add_shares(page, result);
    if (request->sweeps)
        add_sweep(page, result);
}
