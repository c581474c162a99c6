#include "analyzer/compare/comparison.h"

#include "formats/base/text.h"

#include <math.h>

/* The runs of one side that have one size. */
struct batch {
    const struct side *side;
    const double *size; /* the values of one of them */
};

struct sums {
    double count, mean, squares;
};

static void sums_add(struct sums *sums, double value)
{
    if (!isfinite(value))
        return;
    double step = value - sums->mean;
    sums->mean += step / ++sums->count;
    sums->squares += step * (value - sums->mean);
}

static struct spread spread_of(struct sums sums)
{
    return (struct spread){sums.count, sums.count > 0 ? sums.mean : NAN,
                           sums.count > 1 ? sqrt(sums.squares / (sums.count - 1)) : NAN};
}

static bool same_size(const double *a, const double *b)
{
    return a[FIGURE_RANKS] == b[FIGURE_RANKS] && a[FIGURE_THREADS] == b[FIGURE_THREADS];
}

/* Student's t for 95%, on both sides. */
static double critical_t(double freedom)
{
    static const double few[] = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
    return freedom <= 10 ? few[(size_t)fmax(freedom + 1e-9, 1) - 1] : 1.96 + 2.6 / freedom;
}

/* Welch's test. A side with one run is taken to scatter like the other. */
static bool is_noise(struct spread a, struct spread b)
{
    double of_a = pow(a.count > 1 ? a.deviation : b.deviation, 2) / a.count,
           of_b = pow(b.count > 1 ? b.deviation : a.deviation, 2) / b.count;
    double freedom =
        a.count > 1 && b.count > 1
            ? pow(of_a + of_b, 2) / (of_a * of_a / (a.count - 1) + of_b * of_b / (b.count - 1))
            : a.count + b.count - 2;
    return of_a + of_b > 0 && fabs(a.mean - b.mean) <= critical_t(freedom) * sqrt(of_a + of_b);
}

/* `direction` is 1 if more is better, -1 if less is, and 0 if neither. */
static bool add_change(struct comparison *comparison, const struct batch *fresh,
                       struct change change, int direction)
{
    double difference = change.fresh.mean - change.old.mean;
    change.ranks = fresh->size[FIGURE_RANKS];
    change.threads = fresh->size[FIGURE_THREADS];
    if (fabs(difference) <= 5e-4 * fabs(change.old.mean))
        change.verdict = VERDICT_SAME;
    else if (is_noise(change.old, change.fresh))
        change.verdict = VERDICT_NOISE;
    else
        change.verdict = !direction || isnan(difference) ? VERDICT_CHANGED
                         : direction * difference > 0    ? VERDICT_BETTER
                                                         : VERDICT_WORSE;
    comparison->has_spread |= change.old.count > 1 || change.fresh.count > 1;
    return change.old.count + change.fresh.count == 0 || ARRAY_PUSH(&comparison->changes, change);
}

/* FIGURE_COUNT stands for core-hours. */
static struct spread figure_spread(const struct batch *batch, enum figure figure)
{
    struct sums sums = {0};
    for (const struct outcome *run = batch->side->items; run < ARRAY_END(batch->side); run++)
        if (same_size(run->values, batch->size))
            sums_add(&sums, figure == FIGURE_COUNT
                                ? run->values[FIGURE_RUNTIME] * run->values[FIGURE_THREADS] / 3600
                                : run->values[figure]);
    return spread_of(sums);
}

/* Factors that relate a run to the smallest of its side mean nothing where a side has one size. */
static bool is_compared(enum figure figure, const struct batch *fresh, bool of_series)
{
    if (figure == FIGURE_GLOBAL || figure >= FIGURE_COMPUTATION)
        return of_series;
    if (figure == FIGURE_ACROSS_NODES || figure == FIGURE_WITHIN_NODES)
        return fresh->size[FIGURE_NODES] > 1;
    return true;
}

static bool add_figures(struct comparison *comparison, const struct batch *old,
                        const struct batch *fresh, bool of_series)
{
    static const struct {
        enum figure figure;
        int direction;
    } amounts[] = {{FIGURE_RUNTIME, -1},      {FIGURE_COUNT, -1}, {FIGURE_ENERGY, -1},
                   {FIGURE_USEFUL_TOTAL, -1}, {FIGURE_IPC, 1},    {FIGURE_FLOP_RATE, 1},
                   {FIGURE_RESIDENT, -1}};
    static const struct figure_name core_hours = {"core_hours", "Core-hours", UNIT_AMOUNT};
    bool added = true;
    for (size_t i = 0;
         added && i < COUNT_OF(amounts) + FIGURE_FREQUENCY_SCALABILITY + 1 - FIGURE_GLOBAL; i++) {
        bool is_amount = i < COUNT_OF(amounts);
        enum figure figure =
            is_amount ? amounts[i].figure : (enum figure)(FIGURE_GLOBAL + i - COUNT_OF(amounts));
        const struct figure_name *name =
            figure == FIGURE_COUNT ? &core_hours : &figure_names[figure];
        struct change change = {.key = name->key,
                                .label = name->label,
                                .unit = name->unit,
                                .old = figure_spread(old, figure),
                                .fresh = figure_spread(fresh, figure)};
        change.redundant =
            !is_amount &&
            (!is_compared(figure, fresh, of_series) ||
             (figure == FIGURE_MPI_PARALLEL && isnan(fresh->size[FIGURE_OMP_PARALLEL])));
        added = add_change(comparison, fresh, change, is_amount ? amounts[i].direction : 1);
    }
    return added;
}

/* Without how much of the phase lies there; and if `loosely`, without lines and addresses, which
 * move. */
static void name_phase(const char *location, bool loosely, char name[1024])
{
    size_t length = 0;
    for (const char *at = strstr(location, "from ") ? strstr(location, "from ") : location;
         *at && length < 1023; at++) {
        size_t digits = *at == ':'               ? strspn(at + 1, "0123456789")
                        : text_starts(at, "+0x") ? strspn(at + 1, "0123456789abcdefx")
                                                 : 0;
        if (loosely && digits)
            at += digits;
        else
            name[length++] = *at;
    }
    name[length] = '\0';
}

static bool has_phase(const struct side *side, const char *name)
{
    char other[1024];
    for (size_t i = 0; i < side->locations.count; i++) {
        name_phase(names_text(&side->locations, i), false, other);
        if (strcmp(name, other) == 0)
            return true;
    }
    return false;
}

/* Adds the time of each phase of the batch to its sums, under a name that the other side can have
 * too. */
static bool sum_phases(const struct batch *batch, const struct side *other, struct names *names,
                       struct sums *sums, size_t most)
{
    for (const struct outcome *run = batch->side->items; run < ARRAY_END(batch->side); run++) {
        double times_s[4 * MAX_PHASES] = {0};
        for (size_t i = 0; same_size(run->values, batch->size) && i < run->phases.count; i++) {
            char name[1024];
            const char *location =
                names_text(&batch->side->locations, run->phases.items[i].location);
            name_phase(location, false, name);
            name_phase(location, !has_phase(other, name), name);
            uint32_t id = names_add(names, name);
            if (id == NO_ID)
                return false;
            if (id < most)
                times_s[id] += run->phases.items[i].time_s;
        }
        for (size_t id = 0; id < most; id++)
            sums_add(&sums[id], times_s[id] > 0 ? times_s[id] : NAN);
    }
    return true;
}

static bool add_phases(struct comparison *comparison, const struct batch *old,
                       const struct batch *fresh)
{
    struct sums sums[2][4 * MAX_PHASES] = {0};
    struct names names = {0};
    bool added = !old->side->locations.count || !fresh->side->locations.count ||
                 (sum_phases(fresh, old->side, &names, sums[1], COUNT_OF(sums[1])) &&
                  sum_phases(old, fresh->side, &names, sums[0], COUNT_OF(sums[0])));
    for (size_t i = 0; added && i < MINIMUM(names.count, COUNT_OF(sums[0])); i++) {
        if (sums[0][i].mean < 0.01 * old->size[FIGURE_RUNTIME] &&
            sums[1][i].mean < 0.01 * fresh->size[FIGURE_RUNTIME])
            continue;
        uint32_t id = names_add(&comparison->texts, names_text(&names, i));
        added =
            id != NO_ID && add_change(comparison, fresh,
                                      (struct change){.label = names_text(&comparison->texts, id),
                                                      .unit = UNIT_SECONDS,
                                                      .old = spread_of(sums[0][i]),
                                                      .fresh = spread_of(sums[1][i])},
                                      -1);
    }
    names_free(&names);
    return added;
}

static const double *first_of_size(const struct side *side, const double *size)
{
    for (size_t i = 0; i < side->count; i++)
        if (same_size(side->items[i].values, size))
            return side->items[i].values;
    return NULL;
}

static bool has_one_size(const struct side *side)
{
    size_t same = 0;
    while (same < side->count && same_size(side->items[same].values, side->items[0].values))
        same++;
    return same == side->count;
}

bool comparison_make(const struct side *old, const struct side *fresh,
                     struct comparison *comparison, struct error *error)
{
    bool single = has_one_size(old) && has_one_size(fresh),
         of_series = !has_one_size(old) && !has_one_size(fresh);
    *comparison = (struct comparison){0};
    for (size_t i = 0; i < old->count + fresh->count; i++) {
        bool is_old = i < old->count;
        const double *size = is_old ? old->items[i].values : fresh->items[i - old->count].values;
        struct batch before = {old, single ? old->items[0].values : first_of_size(old, size)},
                     after = {fresh, single ? fresh->items[0].values : first_of_size(fresh, size)};
        if (!before.size || !after.size)
            lines_add(&comparison->warnings,
                      "only the %s side has a run of %.0f ranks and %.0f threads",
                      is_old ? "old" : "new", size[FIGURE_RANKS], size[FIGURE_THREADS]);
        else if (after.size == size && (!add_figures(comparison, &before, &after, of_series) ||
                                        !add_phases(comparison, &before, &after)))
            return FAIL_MEMORY(error);
    }
    return comparison->changes.count || FAIL(error, "the two sides have no size in common");
}

void comparison_free(struct comparison *comparison)
{
    ARRAY_FREE(&comparison->changes);
    names_free(&comparison->texts);
    names_free(&comparison->warnings);
}

bool comparison_check(const struct comparison *comparison, const struct threshold *threshold,
                      struct names *crossings, struct error *error)
{
    bool checked = false;
    for (const struct change *change = comparison->changes.items;
         change < ARRAY_END(&comparison->changes); change++) {
        bool usual = !change->redundant && (change->unit == UNIT_EFFICIENCY ||
                                            change->key == figure_names[FIGURE_RUNTIME].key);
        if (!change->key || (*threshold->key ? strcmp(threshold->key, change->key) != 0 : !usual))
            continue;
        double worsening = fabs(change->fresh.mean / change->old.mean - 1);
        if (*threshold->key && isnan(threshold->is_drop ? worsening : change->fresh.mean))
            return FAIL(error, "%s cannot be checked: a run of %.0f ranks lacks it", threshold->key,
                        change->ranks);
        checked = true;
        if (threshold->is_drop && change->verdict == VERDICT_WORSE && worsening > threshold->value)
            lines_add(crossings, "%s is %.1f%% worse at %.0f ranks, and %g%% is allowed",
                      change->key, 100 * worsening, change->ranks, 100 * threshold->value);
        if (!threshold->is_drop && change->fresh.mean < threshold->value)
            lines_add(crossings, "%s is %.4g at %.0f ranks, which is below %g", change->key,
                      change->fresh.mean, change->ranks, threshold->value);
    }
    return checked ||
           FAIL(error, "%s cannot be checked: the runs have no such figure", threshold->key);
}
