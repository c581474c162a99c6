#include "analyzer/phases/phases.h"

#include "analyzer/metrics/useful_time.h"
#include "analyzer/phases/naming.h"
#include "common/quantity.h"
#include "common/text.h"

#include <string.h>

/* The width of a cell, relative to its value. Durations scatter more than counts do, and IPC gets
 * half as much. */
#define COUNTER_CELL 0.02
#define DURATION_CELL 0.05
#define LEAST_COUNTED_SHARE 0.8

enum { GIVEN_RADIUS_CELLS = 3 };

static bool make_grid(const struct trace *trace, const char *list,
                      const struct phase_settings *settings, struct grid *grid, struct error *error)
{
    *grid = (struct grid){.least_ns = settings->least_burst_ns,
                          .by_site = strcmp(list, "duration") == 0};
    double cell = settings->radius > 0 ? settings->radius / GIVEN_RADIUS_CELLS
                  : grid->by_site      ? DURATION_CELL
                                       : COUNTER_CELL;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (grid->count == MAX_FEATURES)
            return FAIL(error, "--features takes at most %d", MAX_FEATURES);
        if (!feature_parse(trace, list, length, &grid->features[grid->count], error))
            return false;
        grid->cells_per_e[grid->count] =
            (strcasecmp(grid->features[grid->count].name, "ipc") == 0 ? 2 : 1) / cell;
        grid->count++;
    }
    return true;
}

static bool survey(const struct trace *trace, const struct focus *focus,
                   const struct phase_settings *settings, struct cells *cells, struct error *error)
{
    bool counted = useful_time_counter(trace, USED_INSTRUCTIONS) != NO_ID &&
                   useful_time_counter(trace, USED_CYCLES) != NO_ID;
    if (settings->features || counted) {
        if (!make_grid(trace, settings->features ? settings->features : "instructions,IPC",
                       settings, &cells->grid, error) ||
            !cells_survey(trace, focus, cells, error))
            return false;
        if (settings->features || settings->least_burst_ns != NO_TIME ||
            (double)cells->placed_ns >= LEAST_COUNTED_SHARE * (double)cells->useful_ns)
            return true;
    }
    return make_grid(trace, "duration", settings, &cells->grid, error) &&
           cells_survey(trace, focus, cells, error);
}

static bool settle_labels(const struct trace *trace, const struct focus *focus,
                          struct phases *phases, struct tally *tally, struct error *error)
{
    struct cells *cells = &phases->cells;
    uint32_t count = phases->is_by_values ? labels_rank(cells, MAX_LABELS + 1, MAX_LABELS)
                                          : refine_by_place(trace, cells);
    if (!phases->is_by_values)
        refine_adopt_outliers(cells);
    if (!tally_take(trace, focus, cells, (size_t)count + 1, tally, error))
        return false;
    if (!refine_join(trace, cells, tally) && count <= MAX_PHASES)
        return true;
    if (!phases->is_by_values)
        refine_adopt_outliers(cells);
    count = labels_rank(cells, tally->labels, MAX_PHASES);
    return tally_take(trace, focus, cells, (size_t)count + 1, tally, error);
}

static double counter_total(const struct trace *trace, const struct label_totals *totals,
                            enum used_counter which)
{
    uint32_t id = useful_time_counter(trace, which);
    return id == NO_ID || !totals->counted_bursts
               ? NAN
               : (double)totals->counters[id] * (double)totals->bursts /
                     (double)totals->counted_bursts;
}

static void describe_sequence(const struct tally *tally, uint32_t label, struct phases *phases)
{
    const struct label_totals *totals = &tally->totals[label];
    struct phase *phase = &phases->items[label - 1];
    double most = 0;
    for (uint32_t other = 0; other < tally->labels; other++) {
        most += (double)totals->follows_most[other];
        phase->previous =
            totals->follows[other] > totals->follows[phase->previous] ? other : phase->previous;
        phase->order += other && tally->totals[other].first_ns < totals->first_ns
                            ? 1.0 / (double)phases->count
                            : 0;
    }
    phase->spmd_score = phase->bursts / (double)phases->threads / most;
}

static int by_coordinate(const void *left, const void *right)
{
    return COMPARE(((const struct cell *)left)->position, ((const struct cell *)right)->position);
}

static void describe_range(const struct cells *cells, uint32_t label, size_t axis,
                           struct phase *phase)
{
    ARRAY(struct cell) own = {0};
    double bursts = 0, below = 0;
    FOR_EACH (const struct cell, cell, cells) {
        if (cell->label != label || !cell->position)
            continue;
        ARRAY_PUSH(&own, (struct cell){.position = cell->position >> 16 * axis & 0xFFFF,
                                       .bursts = cell->bursts});
        bursts += (double)cell->bursts;
    }
    ARRAY_SORT(&own, by_coordinate);
    phase->ranges[axis].low = phase->ranges[axis].high = NAN;
    FOR_EACH (const struct cell, cell, &own) {
        double value = grid_value(&cells->grid, cell->position << 16 * axis, axis);
        phase->ranges[axis].low = below <= bursts / 20 ? value : phase->ranges[axis].low;
        phase->ranges[axis].high = below < bursts - bursts / 20 ? value : phase->ranges[axis].high;
        below += (double)cell->bursts;
    }
    ARRAY_FREE(&own);
}

static void describe_places(const struct trace *trace, struct phases *phases)
{
    stretch_list list = stretches_list(&phases->cells);
    size_t counts[MAX_PHASES] = {0};
    FOR_EACH (const struct stretch, stretch, &list) {
        if (!stretch->label || counts[stretch->label - 1] == PHASE_STRETCHES)
            continue;
        struct phase *phase = &phases->items[stretch->label - 1];
        size_t index = counts[stretch->label - 1]++;
        phase->stretches[index].before = place_hash(trace, stretch->before);
        phase->stretches[index].after = place_hash(trace, stretch->after);
        phase->stretches[index].share = seconds_of(stretch->time_ns) / phase->time_s;
        phase->has_sites |= place_site(stretch->before) || place_site(stretch->after);
        if (index > 0)
            continue;
        double share = phase->stretches[0].share;
        const char *extent = share > 0.8 ? "" : share > 0.5 ? "mostly " : "partly ";
        phase->before = stretch->before;
        phase->after = stretch->after;
        TEXT_PRINT(phase->location, "%s%s", extent,
                   stretch_text(trace, stretch->before, stretch->after).text);
        TEXT_PRINT(phase->brief_location, "%s%s", extent,
                   stretch_brief(trace, stretch->before, stretch->after).text);
    }
    ARRAY_FREE(&list);
    const struct cell *outside = &phases->cells.longest_outside;
    TEXT_PRINT(phases->outside_location, "%s",
               stretch_text(trace, outside->before, outside->after).text);
}

static void describe(const struct trace *trace, struct tally *tally, struct phases *phases)
{
    phases->count = tally->labels - 1;
    phases->useful_s = seconds_of(phases->cells.useful_ns);
    for (size_t i = 0; i < trace->threads.count; i++)
        phases->threads += thread_computes(trace, &trace->threads.items[i]);
    for (size_t i = 0; i < trace->counters.count; i++) {
        for (size_t label = 0; label < tally->labels; label++)
            phases->counters[i] += (double)tally->totals[label].counters[i];
        names_add(&phases->counter_names, names_text(&trace->counters, i));
    }
    for (uint32_t label = 1; label < tally->labels; label++) {
        const struct label_totals *totals = &tally->totals[label];
        struct phase *phase = &phases->items[label - 1];
        *phase = (struct phase){.id = label,
                                .bursts = (double)totals->bursts,
                                .time_s = seconds_of(totals->time_ns),
                                .instructions = counter_total(trace, totals, USED_INSTRUCTIONS),
                                .cycles = counter_total(trace, totals, USED_CYCLES)};
        phases->coverage += phase->share = phase->time_s / phases->useful_s;
        for (size_t i = 0; i < trace->counters.count; i++)
            phase->counters[i] = (double)totals->counters[i];
        int64_t busiest_ns = 0;
        for (size_t i = 0; i < trace->threads.count; i++)
            busiest_ns = MAXIMUM(busiest_ns, tally->shares[i * tally->labels + label].time_ns);
        phase->load_balance = phase->time_s / (double)phases->threads / seconds_of(busiest_ns);
        describe_sequence(tally, label, phases);
        for (size_t axis = 0; axis < phases->cells.grid.count; axis++)
            describe_range(&phases->cells, label, axis, phase);
    }
    describe_places(trace, phases);
    naming_describe(trace, tally, phases);
    phases->shares = tally->shares;
    tally->shares = NULL;
}

bool phases_find(const struct trace *trace, const struct focus *focus,
                 const struct phase_settings *settings, struct phases *phases, struct error *error)
{
    struct density density = {settings->radius > 0 ? GIVEN_RADIUS_CELLS : 0, settings->least_bursts,
                              settings->least_burst_ns};
    struct tally *tally = allocate(1, sizeof *tally);
    phases->is_by_values = settings->features || settings->radius > 0 || settings->least_bursts;
    bool found = survey(trace, focus, settings, &phases->cells, error);
    if (found)
        density_cluster(&phases->cells, &density);
    found = found && settle_labels(trace, focus, phases, tally, error);
    if (found)
        describe(trace, tally, phases);
    phases->radius = density.radius / phases->cells.grid.cells_per_e[0];
    phases->least_burst_s = seconds_of(density.least_burst_ns);
    tally_clear(tally);
    free(tally);
    return found;
}
