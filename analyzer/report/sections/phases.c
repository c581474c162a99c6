/* The compute phases of each run, and how each of them scales. */
#include "analyzer/results/phases.h"
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/value.h"
#include "common/text.h"

#include <math.h>
#include <stddef.h>

uint32_t last_phase_id(const struct series *series)
{
    uint32_t last = 0;
    for (size_t run = 0; run < series->count; run++)
        for (size_t i = 0; i < series->items[run].phases->count; i++)
            last = MAXIMUM(last, series->items[run].phases->items[i].id);
    return last;
}

static const char *name_text(struct page *page, const struct phase *phase)
{
    return phase->is_named_by_places ? page_format(page, "near %s", phase->name) : phase->name;
}

const char *phase_title(struct page *page, const struct phase *phase)
{
    return *phase->name ? page_format(page, "phase %u: %s", phase->id, name_text(page, phase))
                        : page_format(page, "phase %u", phase->id);
}

static void add_method(struct page *page, const struct phases *phases)
{
    const struct grid *grid = &phases->cells.grid;
    const char *features = grid->features[0].name;
    for (size_t i = 1; i < grid->count; i++)
        features = page_format(page, "%s,%s", features, grid->features[i].name);
    page_add(page, BLOCK_RECORD, "", NULL)->audience = FOR_JSON;
    page_field(page, "coverage", NULL, UNIT_SHARE, phases->coverage);
    page_text_field(page, "features", features);
    page_field(page, "radius", NULL, UNIT_SHARE, phases->radius);
    page_field(page, "min_duration_s", NULL, UNIT_SECONDS, phases->least_burst_s);
    const char *method =
        page_format(page, "Bursts of %s or more are grouped by %s%s, within %.0f%%.",
                    quantity_time(phases->least_burst_s).text, features,
                    grid->by_site ? " and call sites" : "", 100 * phases->radius);
    bool is_by_code = !phases->is_by_values && phases->count && phases->items[0].has_sites;
    PAGE_SAY(page, "%zu phase%s cover%s %s of useful time. %s", phases->count,
             plural(phases->count), phases->count == 1 ? "s" : "",
             value_text(phases->coverage, UNIT_SHARE).text,
             is_by_code ? "A phase has the bursts that run the same code." : method);
}

static double id_or_none(uint32_t id)
{
    return id ? (double)id : NAN;
}

static void add_clusters(struct page *page, const struct phases *phases)
{
    page_table(page, "clusters", NULL, 0);
    PAGE_COLUMNS(
        page, {"id", NULL, UNIT_COUNT}, {"share", NULL, UNIT_SHARE}, {"bursts", NULL, UNIT_COUNT},
        {"time_s", NULL, UNIT_SECONDS}, {"duration_s", NULL, UNIT_SECONDS},
        {"instructions", NULL, UNIT_COUNT}, {"instructions_per_burst", NULL, UNIT_AMOUNT},
        {"ipc", NULL, UNIT_RATIO}, {"load_balance", NULL, UNIT_EFFICIENCY},
        {"alikeness", NULL, UNIT_SHARE}, {"computation_scalability", NULL, UNIT_EFFICIENCY},
        {"instruction_scalability", NULL, UNIT_EFFICIENCY},
        {"ipc_scalability", NULL, UNIT_EFFICIENCY}, {"loss_share", NULL, UNIT_SHARE},
        {"split_from", NULL, UNIT_COUNT}, {"merges_into", NULL, UNIT_COUNT},
        {"location", NULL, UNIT_TEXT}, {"name", NULL, UNIT_TEXT}, {"samples", NULL, UNIT_COUNT});
    FOR_EACH (const struct phase, phase, phases) {
        PAGE_NUMBERS(page, phase->id, phase->share, phase->bursts, phase->time_s,
                     phase->time_s / phase->bursts, phase->instructions,
                     phase->instructions / phase->bursts, phase->instructions / phase->cycles,
                     phase->load_balance, phase->spmd_score, phase->computation_scalability,
                     phase->instruction_scalability, phase->ipc_scalability, phase->loss_share,
                     id_or_none(phase->split_from), id_or_none(phase->merges_into));
        page_text(page, phase->location);
        page_text(page, phase->name);
        PAGE_NUMBERS(page, phase->samples);
    }
}

/* For people, who get the slight phases in one row. */
void phases_table(struct page *page, const struct phases *phases, bool has_places)
{
    struct phase slight = {0};
    size_t slight_count = 0;
    page_table(page, NULL, "Phases, with the averages of their bursts", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Phase", UNIT_COUNT}, {NULL, "Share", UNIT_SHARE},
                 {NULL, "Bursts", UNIT_COUNT}, {NULL, "Length", UNIT_SECONDS},
                 {NULL, "Instructions", UNIT_AMOUNT}, {NULL, "IPC", UNIT_RATIO},
                 {NULL, "Balance", UNIT_EFFICIENCY}, {NULL, "Regularity", UNIT_SHARE},
                 {NULL, has_places ? "Function and place" : "Function or place", UNIT_TEXT});
    FOR_EACH (const struct phase, phase, phases) {
        if (phase->share < SLIGHT_PHASE_SHARE) {
            slight.share += phase->share;
            slight.bursts += phase->bursts;
            slight.time_s += phase->time_s;
            slight.instructions += phase->instructions;
            slight.cycles += phase->cycles;
            slight_count++;
            continue;
        }
        PAGE_NUMBERS(page, phase->id, phase->share, phase->bursts, phase->time_s / phase->bursts,
                     phase->instructions / phase->bursts, phase->instructions / phase->cycles,
                     phase->load_balance, phase->spmd_score);
        page_text(page, !*phase->name ? phase->brief_location
                        : has_places
                            ? page_format(page, "%s: %s", phase->name, phase->brief_location)
                            : name_text(page, phase));
    }
    if (!slight_count)
        return;
    page_literal(page, "rest");
    PAGE_NUMBERS(page, slight.share, slight.bursts, slight.time_s / slight.bursts,
                 slight.instructions / slight.bursts, slight.instructions / slight.cycles, NAN,
                 NAN);
    page_text(page, page_format(page, "%zu phase%s under %.0f%%", slight_count,
                                plural(slight_count), 100 * SLIGHT_PHASE_SHARE));
}

static const char *feature_text(struct page *page, const struct feature *feature, double value)
{
    return page_format(page, "%s",
                       feature->is_ratio       ? value_text(value, UNIT_RATIO).text
                       : feature->top == NO_ID ? value_text(value / 1e9, UNIT_SECONDS).text
                                               : value_text(value, UNIT_AMOUNT).text);
}

/* People see only what varies by more than a quarter. */
static void add_ranges(struct page *page, const struct phases *phases)
{
    const struct grid *grid = &phases->cells.grid;
    FOR_EACH (const struct phase, phase, phases) {
        page_table(page, "ranges", NULL, 0);
        page_nest(page, "clusters", (size_t)(phase - phases->items));
        PAGE_COLUMNS(page, {"feature", NULL, UNIT_TEXT}, {"low", NULL, UNIT_AMOUNT},
                     {"high", NULL, UNIT_AMOUNT});
        for (size_t axis = 0; axis < grid->count; axis++) {
            const struct feature *feature = &grid->features[axis];
            double unit = !feature->is_ratio && feature->top == NO_ID ? 1e9 : 1;
            page_text(page, feature->name);
            PAGE_NUMBERS(page, phase->ranges[axis].low / unit, phase->ranges[axis].high / unit);
        }
    }
    page_table(page, NULL, "What varies within a phase, over nine tenths of its bursts", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Phase", UNIT_COUNT}, {NULL, "Feature", UNIT_TEXT},
                 {NULL, "Range", UNIT_TEXT});
    FOR_EACH (const struct phase, phase, phases) {
        for (size_t axis = 0; phase->share >= 0.05 && axis < grid->count; axis++) {
            const struct feature *feature = &grid->features[axis];
            if (!(phase->ranges[axis].high > 1.25 * phase->ranges[axis].low))
                continue;
            PAGE_NUMBERS(page, phase->id);
            page_text(page, feature->name);
            page_text(page, page_format(page, "%s to %s",
                                        feature_text(page, feature, phase->ranges[axis].low),
                                        feature_text(page, feature, phase->ranges[axis].high)));
        }
    }
}

static void add_functions(struct page *page, const struct phases *phases)
{
    FOR_EACH (const struct phase, phase, phases) {
        page_table(page, "functions", NULL, 0);
        page_nest(page, "clusters", (size_t)(phase - phases->items));
        PAGE_COLUMNS(page, {"name", NULL, UNIT_TEXT}, {"share", NULL, UNIT_SHARE},
                     {"samples", NULL, UNIT_COUNT});
        for (size_t i = 0; i < phase->function_count; i++) {
            page_literal(page, phase->functions[i].name);
            PAGE_NUMBERS(page, phase->functions[i].share, phase->functions[i].samples);
        }
    }
    page_table(page, NULL, "Main functions of each phase", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Phase", UNIT_COUNT}, {NULL, "Of its time", UNIT_SHARE},
                 {NULL, "Samples", UNIT_COUNT}, {NULL, "Function", UNIT_TEXT});
    FOR_EACH (const struct phase, phase, phases) {
        for (size_t i = 0; i < phase->function_count; i++) {
            const struct phase_function *function = &phase->functions[i];
            if (i > 0 && function->share < 0.05)
                break;
            PAGE_NUMBERS(page, phase->id, function->share, function->samples);
            page_text(page, function->name);
        }
    }
}

/* `field` is the offset of a number in struct phase. A row with nothing to show is taken back. */
static void add_across_runs(struct page *page, const char *title, size_t field, enum unit unit)
{
    const struct series *series = page->series;
    page_table(page, NULL, title, SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Phase", UNIT_COUNT});
    page_run_columns(page, unit);
    for (uint32_t id = 1; id <= last_phase_id(series); id++) {
        size_t row_start = ARRAY_LAST(&page->blocks)->cells.count;
        bool shown = false;
        PAGE_NUMBERS(page, id);
        for (size_t run = 0; run < series->count; run++) {
            const struct phase *phase = phases_with_id(series->items[run].phases, id);
            double value = phase ? *(const double *)((const char *)phase + field) : NAN;
            shown |= run != series->reference && phase && phase->share >= SLIGHT_PHASE_SHARE &&
                     isfinite(value);
            PAGE_NUMBERS(page, value);
        }
        if (!shown)
            ARRAY_LAST(&page->blocks)->cells.count = row_start;
    }
}

static void say_splits_and_merges(struct page *page)
{
    for (size_t run = 0; run < page->series->count; run++) {
        const struct phases *phases = page->series->items[run].phases;
        FOR_EACH (const struct phase, phase, phases) {
            if (phase->split_from)
                PAGE_SAY(page, "In %s, phase %u splits from phase %u. They are scaled as one.",
                         title_of(page->series, run), phase->id, phase->split_from);
            if (phase->merges_into)
                PAGE_SAY(page, "After %s, phase %u merges into phase %u. They are scaled as one.",
                         title_of(page->series, run), phase->id, phase->merges_into);
        }
    }
}

static void say_loss(struct page *page, const struct phase *phase, double share, int number)
{
    const char *cause = page_format(page, "its computation scalability is %s",
                                    value_text(phase->computation_scalability, UNIT_SHARE).text);
    if (isnan(phase->computation_scalability))
        cause = "an estimate, as the reference divides its code into other phases";
    else if (isfinite(phase->instruction_scalability * phase->ipc_scalability))
        cause = page_format(page, "%s (instructions %s, IPC %s)", cause,
                            value_text(phase->instruction_scalability, UNIT_SHARE).text,
                            value_text(phase->ipc_scalability, UNIT_SHARE).text);
    const char *part = share > 0.995 ? "all" : page_format(page, "%.0f%%", 100 * share);
    PAGE_SAY(page, "%d. Phase %u%s has %s of the loss: %s. It runs %s.", number, phase->id,
             *phase->name ? page_format(page, " (%s)", phase->name) : "", part, cause,
             phase->brief_location);
}

static bool loses_notably(const struct series *series, uint32_t id)
{
    FOR_EACH (const struct run, run, series) {
        const struct phase *phase = phases_with_id(run->phases, id);
        if (run != series_reference(series) && phase && isfinite(phase->loss_s) &&
            (phase->share >= SLIGHT_PHASE_SHARE || fabs(phase->loss_share) >= 0.03))
            return true;
    }
    return false;
}

static double whole_loss_s(const struct series *series, const struct run *run)
{
    return run->phases->useful_s - run->workload * series_reference(series)->phases->useful_s;
}

static void add_losses(struct page *page)
{
    const struct series *series = page->series;
    double *listed_s = allocate(series->count, sizeof *listed_s);
    bool has_estimates = false;
    page_table(page, NULL, "Useful time in excess of perfect scaling, over all ranks", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Phase", UNIT_COUNT});
    page_run_columns(page, UNIT_SECONDS);
    for (uint32_t id = 1; id <= last_phase_id(series); id++) {
        if (!loses_notably(series, id))
            continue;
        PAGE_NUMBERS(page, id);
        for (size_t run = 0; run < series->count; run++) {
            const struct phase *phase = phases_with_id(series->items[run].phases, id);
            PAGE_NUMBERS(page, phase ? phase->loss_s : NAN);
            has_estimates |=
                phase && isfinite(phase->loss_s) && isnan(phase->computation_scalability);
            listed_s[run] += phase && isfinite(phase->loss_s) ? phase->loss_s : 0;
        }
    }
    page_literal(page, "rest");
    for (size_t run = 0; run < series->count; run++)
        PAGE_NUMBERS(
            page, round(1e9 * (whole_loss_s(series, &series->items[run]) - listed_s[run])) / 1e9);
    page_total(page);
    FOR_EACH (const struct run, run, series)
        PAGE_NUMBERS(page, whole_loss_s(series, run));
    if (has_estimates)
        page_add(
            page, BLOCK_NOTE, NULL,
            "The phases that the reference lacks are compared together with those that only it "
            "has. They share that excess in proportion to their time, so it does not rank them.");
    free(listed_s);
}

static void say_losses(struct page *page)
{
    const struct run *last = ARRAY_LAST(page->series);
    double scalability = last->values[METRIC_COMPUTATION];
    if (!(scalability < 0.97))
        return;
    add_losses(page);
    PAGE_SAY(page, "Computation scalability falls to %s in %s.",
             value_text(scalability, UNIT_SHARE).text,
             title_of(page->series, page->series->count - 1));
    bool said[MAX_PHASES] = {0};
    /* Where some phases gain, the others lose more than the whole does. */
    double losses = 0;
    FOR_EACH (const struct phase, phase, last->phases)
        losses += fmax(phase->loss_share, 0);
    double rest = 1;
    for (int number = 1; number <= 5; number++) {
        const struct phase *worst = NULL;
        for (size_t i = 0; i < last->phases->count; i++)
            if (!said[i] && last->phases->items[i].loss_share > (worst ? worst->loss_share : 0.05))
                worst = &last->phases->items[i];
        if (!worst)
            break;
        said[worst - last->phases->items] = true;
        say_loss(page, worst, worst->loss_share / fmax(losses, 1), number);
        rest -= round(100 * worst->loss_share / fmax(losses, 1)) / 100;
    }
    if (rest > 0.005 && rest < 1)
        PAGE_SAY(page, "The other %.0f%% is spread over smaller phases, and over bursts in none.",
                 100 * rest);
    if (losses > 1.02)
        PAGE_SAY(page, "These are shares of what the losing phases lose. Other code gains, so the "
                       "whole loses less.");
}

/* Other tools take the whole trace, and so may show a much lower scalability than ours, because of
 * work before MPI_Init or outside the main loop. This says so, and names that work. */
static void say_outside(struct page *page)
{
    const struct run *first = series_reference(page->series), *last = ARRAY_LAST(page->series);
    const struct cells *then = &first->phases->cells, *now = &last->phases->cells;
    double inside = last->values[METRIC_COMPUTATION];
    double whole = inside * (1 + (double)then->outside_ns / (double)then->useful_ns) /
                   (1 + (double)now->outside_ns / (double)now->useful_ns);
    if (whole < inside - 0.05 && last->focus.region == NO_ID)
        PAGE_SAY(page,
                 "Over the whole trace%s computation scalability falls to %s, through "
                 "work outside the window. The longest such burst takes %s and runs %s.",
                 page->is_report ? "" : " (--window all)", value_text(whole, UNIT_SHARE).text,
                 quantity_time(seconds_of(now->longest_outside.time_ns)).text,
                 last->phases->outside_location);
}

void phases_losses(struct page *page)
{
    say_losses(page);
    say_outside(page);
}

void phases_section(struct page *page)
{
    bool all_have_phases = true;
    for (size_t run = 0; run < page->series->count; run++) {
        all_have_phases &= !page->series->items[run].only_totals;
        if (page->series->items[run].only_totals)
            continue;
        page_turn_to(page, run);
        add_method(page, page->series->items[run].phases);
        add_clusters(page, page->series->items[run].phases);
        phases_table(page, page->series->items[run].phases, true);
        add_ranges(page, page->series->items[run].phases);
        add_functions(page, page->series->items[run].phases);
        phase_pictures(page, run);
        histogram_section(page, run);
    }
    page->run = NO_RUN;
    if (page->series->count == 1 || !all_have_phases)
        return;
    page_add(page, BLOCK_HEADING, NULL, "Across the runs");
    add_across_runs(page, "Computation scalability",
                    offsetof(struct phase, computation_scalability), UNIT_EFFICIENCY);
    add_across_runs(page, "Instruction scalability",
                    offsetof(struct phase, instruction_scalability), UNIT_EFFICIENCY);
    add_across_runs(page, "IPC scalability", offsetof(struct phase, ipc_scalability),
                    UNIT_EFFICIENCY);
    say_splits_and_merges(page);
    phases_losses(page);
    tracking_pictures(page);
}
