/* A section for each low factor of the largest run: its findings, and where its loss lies. */
#include "analyzer/report/sections/assessment.h"
#include "analyzer/report/value.h"
#include "analyzer/results/node.h"
#include "analyzer/results/phases.h"
#include "analyzer/results/profile.h"
#include "analyzer/results/waits.h"
#include "common/text.h"

#include <ctype.h>

#define LOW_FACTOR 0.9

/* Whether the devices work through a loss of the hosts, which can cost at most the time that the
 * busiest device rests. That bound does not hold if some rank has no device. */
static bool is_hidden_by_devices(const struct run *run, enum metric factor)
{
    return factor_is_within(factor, METRIC_PARALLEL) && !run->ranks_without_devices &&
           run->values[METRIC_DEVICE_ORCHESTRATION] > fmin(run->values[factor], 1 - NOTABLE_LOSS);
}

/* Whether the factor says as exactly as can be where time is lost: it has no child with a value
 * that would say more, and does not lie under a factor that is blamed as a whole. A host that
 * waits for a busy device is no loss, and the device's own factors show an idle one. */
static bool is_cause(const struct run *run, enum metric factor)
{
    bool is = !isnan(run->values[factor]) && !factor_is_within(factor, METRIC_HOST_PARALLEL) &&
              !is_hidden_by_devices(run, factor);
    FOR_EACH_CHILD (child, factor)
        is &= metric_table[factor].is_blamed_whole || isnan(run->values[child]);
    for (enum metric above = metric_table[factor].parent; above; above = metric_table[above].parent)
        is &= !metric_table[above].is_blamed_whole;
    return is;
}

enum metric weakest_factor(const struct series *series)
{
    const struct run *run = ARRAY_LAST(series);
    enum metric lowest = METRIC_NONE;
    FOR_EACH_FACTOR (factor)
        if (is_cause(run, factor) &&
            reported(series, run, factor) <
                (lowest ? reported(series, run, lowest) : 1 - NOTABLE_LOSS))
            lowest = factor;
    return lowest;
}

enum metric factor_of_finding(const struct run *run, const struct finding *finding)
{
    enum metric factor = finding->factor;
    while (factor && isnan(run->values[factor]))
        factor = metric_table[factor].parent;
    return factor;
}

static size_t count_findings(const struct run *run, enum metric factor)
{
    size_t count = 0;
    for (size_t i = 0; run->findings && i < run->findings->count; i++)
        count += factor_of_finding(run, &run->findings->items[i]) == factor;
    return count;
}

static bool has_section(const struct series *series, enum metric factor)
{
    const struct run *run = ARRAY_LAST(series);
    return factor == weakest_factor(series) || count_findings(run, factor) ||
           (is_cause(run, factor) && reported(series, run, factor) < LOW_FACTOR);
}

struct factor_list low_factors_of(const struct series *series)
{
    const struct run *run = ARRAY_LAST(series);
    struct factor_list list = {0};
    FOR_EACH_FACTOR (factor) {
        if (!has_section(series, factor))
            continue;
        size_t place = list.count++;
        for (;
             place && reported(series, run, list.items[place - 1]) > reported(series, run, factor);
             place--)
            list.items[place] = list.items[place - 1];
        list.items[place] = factor;
    }
    return list;
}

const char *factor_words(struct page *page, enum metric factor)
{
    const char *label = label_of(page->series, factor);
    bool is_name = text_starts(label, "OpenMP") || !islower((unsigned char)label[1]);
    return page_format(page, "%c%s", is_name ? *label : tolower((unsigned char)*label), label + 1);
}

/* Of the main threads. With a label beyond the phases, it is that of all. */
static double useful_s(const struct phases *phases, size_t rank, size_t label)
{
    int64_t time_ns = 0;
    for (size_t own = 0; own <= phases->count; own++)
        time_ns +=
            own == label || label > phases->count ? phases_share(phases, rank, own)->time_ns : 0;
    return seconds_of(time_ns);
}

static void add_excesses(struct page *page, const struct phases *phases, size_t ranks,
                         size_t busiest)
{
    double averages_s[MAX_PHASES + 2] = {0}, all_s = useful_s(phases, busiest, phases->count + 1),
                                   rest_s[2] = {all_s};
    for (size_t label = 0; label <= phases->count + 1; label++)
        for (size_t rank = 0; rank < ranks; rank++)
            averages_s[label] += useful_s(phases, rank, label) / (double)ranks;
    rest_s[1] = averages_s[phases->count + 1];
    double whole_excess_s = all_s - rest_s[1];
    page_table(
        page, NULL,
        page_format(page, "Where the busiest rank, %zu, computes more than the average", busiest),
        SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Phase", UNIT_TEXT}, {NULL, "Its time", UNIT_SECONDS},
                 {NULL, "Average", UNIT_SECONDS}, {NULL, "Excess", UNIT_SECONDS});
    for (size_t label = 1; label <= phases->count; label++) {
        const struct phase *phase = &phases->items[label - 1];
        double own_s = useful_s(phases, busiest, label);
        if (fabs(own_s - averages_s[label]) <= 0.03 * whole_excess_s)
            continue;
        page_text(page, phase_title(page, phase));
        PAGE_NUMBERS(page, own_s, averages_s[label], own_s - averages_s[label]);
        rest_s[0] -= own_s;
        rest_s[1] -= averages_s[label];
    }
    page_text(page, "rest");
    PAGE_NUMBERS(page, rest_s[0], rest_s[1], rest_s[0] - rest_s[1]);
    page_total(page);
    PAGE_NUMBERS(page, all_s, averages_s[phases->count + 1], whole_excess_s);
}

static void explain_load_balance(struct page *page, const struct run *run, bool has_findings)
{
    const float *work_s = run->work_s.items;
    const char *label = run->teams ? "Time outside MPI" : "Useful time";
    size_t ranks = run->work_s.count, busiest = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        busiest = work_s[rank] > work_s[busiest] || isnan(work_s[busiest]) ? rank : busiest;
    bool has_table = !run->only_totals && !run->teams && run->complete;
    if (has_table)
        add_excesses(page, run->phases, ranks, busiest);
    if (!has_findings || !has_table)
        rank_plot(page, &(struct rank_values){label, UNIT_SECONDS, work_s, ranks, 1},
                  "load-balance",
                  page_format(page, "%s by rank%s. Load balance is the average over the highest.",
                              label, events_stop_early(run->values) ? ", over the whole run" : ""));
}

static void explain_transfer(struct page *page, const struct profile *profile)
{
    enum { LISTED = 6 };
    double listed_ns[2] = {0}, all_ns[2] = {0};
    size_t count = 0;
    page_table(page, NULL,
               "Time in communication over all ranks, and what is left of it without the waiting",
               SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Call", UNIT_TEXT}, {NULL, "Time", UNIT_SECONDS},
                 {NULL, "In wait states", UNIT_SECONDS}, {NULL, "Left", UNIT_SECONDS});
    FOR_EACH (const struct call_profile, call, &profile->calls) {
        if (routine_classify(call->name).role == ROLE_FILE)
            continue;
        all_ns[0] += call->time_ns;
        all_ns[1] += call->waited_ns;
        if (++count > LISTED)
            continue;
        page_text(page, call->name);
        PAGE_NUMBERS(page, call->time_ns / 1e9, call->waited_ns / 1e9,
                     (call->time_ns - call->waited_ns) / 1e9);
        memcpy(listed_ns, all_ns, sizeof all_ns);
    }
    if (count > LISTED) {
        page_text(page, "rest");
        PAGE_NUMBERS(page, (all_ns[0] - listed_ns[0]) / 1e9, (all_ns[1] - listed_ns[1]) / 1e9,
                     (all_ns[0] - listed_ns[0] - all_ns[1] + listed_ns[1]) / 1e9);
    }
    page_total(page);
    PAGE_NUMBERS(page, all_ns[0] / 1e9, all_ns[1] / 1e9, (all_ns[0] - all_ns[1]) / 1e9);
}

static void explain_computation(struct page *page, const struct run *run)
{
    const char *parts = "";
    bool has_phases = true;
    FOR_EACH_CHILD (child, METRIC_COMPUTATION)
        if (!isnan(run->values[child]))
            parts =
                page_format(page, "%s%s%s %s", parts, *parts ? ", " : "", factor_words(page, child),
                            value_text(run->values[child], UNIT_SHARE).text);
    if (*parts)
        PAGE_SAY(page, "Its parts are %s.", parts);
    else
        PAGE_SAY(
            page,
            "Without hardware counters, repeated work cannot be told from slower memory or cores.");
    FOR_EACH (const struct run, other, page->series)
        has_phases &= !other->only_totals;
    if (has_phases)
        phases_losses(page);
    else
        functions_across_runs(page);
}

static void explain_threads(struct page *page, const struct run *run, enum metric factor)
{
    const struct teams *teams = run->teams;
    if (!teams || run->only_totals)
        return;
    if (factor == METRIC_OMP_SERIALIZATION)
        PAGE_SAY(page,
                 "A rank spends %s outside parallel regions and MPI, and its threads then compute "
                 "for %s of the time.",
                 quantity_time(teams->serial.available_ns / 1e9 / run->values[METRIC_THREADS]).text,
                 value_text(teams->serial.useful_ns / teams->serial.available_ns, UNIT_SHARE).text);
    else
        regions_table(page, run, "The parallel regions");
}

static void explain_devices(struct page *page, const struct run *run, enum metric factor)
{
    const double *values = run->values;
    double busy_s = values[METRIC_RUNTIME] * values[METRIC_DEVICE_ORCHESTRATION],
           kernels_s = busy_s * values[METRIC_DEVICE_COMMUNICATION];
    const char *text =
        factor == METRIC_DEVICE_ORCHESTRATION
            ? page_format(page, "Even the busiest device has nothing to run for %s of the %s.",
                          quantity_time(values[METRIC_RUNTIME] - busy_s).text,
                          quantity_time(values[METRIC_RUNTIME]).text)
        : factor == METRIC_DEVICE_COMMUNICATION
            ? page_format(page,
                          "The busiest device works for %s, but none computes for more than %s.",
                          quantity_time(busy_s).text, quantity_time(kernels_s).text)
            : page_format(page, "One device computes for %s, and the average one for %s.",
                          quantity_time(kernels_s).text,
                          quantity_time(kernels_s * values[METRIC_DEVICE_LOAD_BALANCE]).text);
    page_link(page_add(page, BLOCK_PARAGRAPH, NULL, text), "structure", "See the timeline");
    if (factor == METRIC_DEVICE_LOAD_BALANCE)
        devices_table(page, run->profile, NULL);
}

static void explain(struct page *page, const struct run *run, enum metric factor, bool has_findings)
{
    if (factor == METRIC_LOAD_BALANCE) {
        explain_load_balance(page, run, has_findings);
    } else if (factor == METRIC_FILE_IO) {
        if (!has_findings)
            files_table(page, run->profile);
    } else if (factor_is_within(factor, METRIC_SERIALIZATION) && run->waits) {
        waits_sites_table(page, run->waits, 5);
        page_add(page, BLOCK_NOTE, NULL,
                 "This is all waiting as recorded, so it also has what load balance loses.");
    } else if (factor_is_within(factor, METRIC_COMMUNICATION)) {
        explain_transfer(page, run->profile);
    } else if (factor == METRIC_COMPUTATION) {
        explain_computation(page, run);
    } else if (factor_is_within(factor, METRIC_OMP_PARALLEL)) {
        explain_threads(page, run, factor);
    } else if (factor_is_within(factor, METRIC_DEVICE_PARALLEL)) {
        explain_devices(page, run, factor);
    }
}

static void add_findings(struct page *page, enum metric factor)
{
    const struct run *run = assessed_run(page);
    for (size_t i = 0; run->findings && i < run->findings->count; i++)
        if (factor_of_finding(run, &run->findings->items[i]) == factor)
            finding_with_exhibit(page, page->series->count - 1, &run->findings->items[i]);
}

static const char *why_no_finding(struct page *page, const struct run *run, enum metric factor)
{
    if (!run->findings || factor == METRIC_DEVICE_COMPUTATION)
        return " No fixes were sought for it.";
    if (run->findings->is_disturbed)
        return " The ranks were kept off their cores, which may explain it, so no fix is named.";
    if (factor == METRIC_LOAD_BALANCE && *run->findings->slow_core)
        return page_format(page, " In this run %s.", run->findings->slow_core);
    if (run->findings->has_more)
        return " Any fix for it saves less than those that are listed.";
    return page_format(page, " No single fix that was tried for it saves %.0f%% of the runtime.",
                       100 * NOTABLE_SHARE);
}

static void add_section(struct page *page, enum metric factor)
{
    const struct series *series = page->series;
    const struct run *run = assessed_run(page);
    double value = reported(series, run, factor), first = reported(series, series->items, factor);
    bool has_findings = count_findings(run, factor) > 0;
    page_add(page, BLOCK_SECTION, metric_table[factor].key,
             page_format(page, "%s: %s", label_of(series, factor), percent_text(value).text));
    PAGE_SAY(page, "%s is %s on %s%s. %s%s", label_of(series, factor),
             value_text(value, UNIT_SHARE).text, size_words(page, run),
             series->count > 1 && !isnan(first)
                 ? page_format(page, ", against %s in %s", value_text(first, UNIT_SHARE).text,
                               title_of(series, 0))
                 : "",
             metric_table[factor].explanation,
             has_findings ? "" : why_no_finding(page, run, factor));
    add_findings(page, factor);
    if (has_findings)
        page_add(page, BLOCK_HEADING, NULL, "The whole loss");
    size_t blocks = page->blocks.count;
    explain(page, run, factor, has_findings);
    page_cut(page, page->blocks.count - (has_findings && page->blocks.count == blocks));
}

void low_factor_sections(struct page *page)
{
    if (count_findings(assessed_run(page), METRIC_NONE)) {
        page_add(page, BLOCK_SECTION, "measurement", "The machine and the measurement");
        add_findings(page, METRIC_NONE);
    }
    struct factor_list low = low_factors_of(page->series);
    FOR_EACH (const enum metric, factor, &low)
        add_section(page, *factor);
}
