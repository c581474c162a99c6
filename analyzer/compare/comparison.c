#include "analyzer/compare/comparison.h"

#include "common/text.h"

#include <math.h>

/* The runs of one side that have one size. */
struct batch {
    const struct result_set *set;
    const struct outcome *like; /* a run of that size */
};

/* The old and the new runs that are compared with each other. */
struct pairing {
    struct batch old, fresh;
    bool paired;      /* the old side has runs for it */
    bool of_series;   /* the sides have several sizes in common */
    bool same_extent; /* all cover the same part of the run, so that totals can be compared */
};

/* Welford's running mean and sum of squared deviations. */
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

static struct statistics statistics_of(struct sums sums)
{
    return (struct statistics){sums.count, sums.count > 0 ? sums.mean : NAN,
                               sums.count > 1 ? sqrt(sums.squares / (sums.count - 1)) : NAN};
}

/* Student's t for a two-sided test at 95%. */
static double critical_t(double freedom)
{
    static const double few[] = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
    return freedom <= 10 ? few[(size_t)fmax(freedom + 1e-9, 1) - 1] : 1.96 + 2.6 / freedom;
}

/* Welch's test. A side with one run is taken to scatter like the other. */
static bool is_noise(struct statistics a, struct statistics b)
{
    double of_a = pow(a.count > 1 ? a.deviation : b.deviation, 2) / a.count,
           of_b = pow(b.count > 1 ? b.deviation : a.deviation, 2) / b.count;
    double freedom =
        a.count > 1 && b.count > 1
            ? pow(of_a + of_b, 2) / (of_a * of_a / (a.count - 1) + of_b * of_b / (b.count - 1))
            : a.count + b.count - 2;
    return of_a + of_b > 0 && fabs(a.mean - b.mean) <= critical_t(freedom) * sqrt(of_a + of_b);
}

static void add_change(struct comparison *comparison, const struct pairing *pairing,
                       struct change change)
{
    double difference = change.fresh.mean - change.old.mean;
    change.ranks = pairing->fresh.like->values[METRIC_RANKS];
    change.threads = pairing->fresh.like->values[METRIC_THREADS];
    change.old_ranks = pairing->old.like->values[METRIC_RANKS];
    change.old_threads = pairing->old.like->values[METRIC_THREADS];
    change.paired = pairing->paired;
    if (fabs(difference) <= 5e-4 * fabs(change.old.mean))
        change.verdict = VERDICT_SAME;
    else if (is_noise(change.old, change.fresh))
        change.verdict = VERDICT_NOISE;
    else
        change.verdict = isnan(difference)                   ? VERDICT_CHANGED
                         : change.direction * difference > 0 ? VERDICT_BETTER
                                                             : VERDICT_WORSE;
    comparison->has_repetitions |= change.old.count > 1 || change.fresh.count > 1;
    if (change.old.count + change.fresh.count > 0)
        ARRAY_PUSH(&comparison->changes, change);
}

static struct statistics metric_statistics(const struct batch *batch, enum metric metric)
{
    struct sums sums = {0};
    FOR_EACH (const struct outcome, run, batch->set)
        if (same_size(run, batch->like))
            sums_add(&sums, metric == METRIC_CORE_HOURS
                                ? run->values[METRIC_RUNTIME] * run->values[METRIC_THREADS] / 3600
                                : run->values[metric]);
    return statistics_of(sums);
}

/* A scalability is a ratio to the mean of the reference runs, so it has their scatter too. */
static struct statistics statistics_with_reference(const struct batch *batch, enum metric metric)
{
    struct statistics statistics = metric_statistics(batch, metric);
    const struct outcome *reference = batch->set->reference;
    bool relates = metric == METRIC_GLOBAL || metric_table[metric].ratio_of;
    if (!relates || !reference || same_size(reference, batch->like))
        return statistics;
    struct statistics base =
        metric_statistics(&(struct batch){batch->set, reference},
                          metric == METRIC_GLOBAL ? METRIC_COMPUTATION : metric);
    if (base.count > 1)
        statistics.deviation = hypot(statistics.deviation, statistics.mean * base.deviation *
                                                               sqrt(statistics.count / base.count));
    return statistics;
}

/* Whether a factor only repeats another here. */
static bool is_redundant(enum metric metric, const struct pairing *pairing)
{
    const double *values = pairing->fresh.like->values;
    if (metric == METRIC_GLOBAL)
        return !pairing->of_series;
    if (metric_table[metric].shown == WITH_NODES)
        return !(values[METRIC_NODES] > 1);
    return metric == METRIC_MPI_PARALLEL && isnan(values[METRIC_OMP_PARALLEL]);
}

static void add_metric(struct comparison *comparison, const struct pairing *pairing,
                       enum metric metric)
{
    const struct metric_definition *definition = &metric_table[metric];
    if ((definition->is_total && !pairing->same_extent) ||
        (definition->ratio_of && !pairing->of_series))
        return;
    bool has_openmp = pairing->old.set->has_openmp || pairing->fresh.set->has_openmp;
    add_change(comparison, pairing,
               (struct change){.metric = metric,
                               .label = metric_label(metric, has_openmp),
                               .unit = definition->unit,
                               .old = statistics_with_reference(&pairing->old, metric),
                               .fresh = statistics_with_reference(&pairing->fresh, metric),
                               .direction = definition->direction,
                               .redundant = is_redundant(metric, pairing)});
}

/* The location without "mostly" or "partly". With `loosely` also without line numbers and
 * addresses, which change when the code is edited. */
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

static bool has_phase(const struct result_set *set, const char *name)
{
    char other[1024];
    for (size_t i = 0; i < set->locations.count; i++) {
        name_phase(names_text(&set->locations, i), false, other);
        if (strcmp(name, other) == 0)
            return true;
    }
    return false;
}

/* Adds the time of each phase of the batch to its sums, under a name that the other side can have
 * too. */
static void sum_phases(const struct batch *batch, const struct result_set *other,
                       struct names *names, struct sums *sums, size_t most)
{
    FOR_EACH (const struct outcome, run, batch->set) {
        double times_s[4 * MAX_PHASES] = {0};
        for (size_t i = 0; same_size(run, batch->like) && i < run->phases.count; i++) {
            char name[1024];
            const char *location =
                names_text(&batch->set->locations, run->phases.items[i].location);
            name_phase(location, false, name);
            name_phase(location, !has_phase(other, name), name);
            uint32_t id = names_add(names, name);
            if (id < most)
                times_s[id] += run->phases.items[i].time_s;
        }
        for (size_t id = 0; id < most; id++)
            sums_add(&sums[id], times_s[id] > 0 ? times_s[id] : NAN);
    }
}

static void add_phases(struct comparison *comparison, const struct pairing *pairing)
{
    const struct batch *old = &pairing->old, *fresh = &pairing->fresh;
    struct sums sums[2][4 * MAX_PHASES] = {0};
    struct names names = {0};
    if (!old->set->locations.count || !fresh->set->locations.count)
        return;
    sum_phases(fresh, old->set, &names, sums[1], COUNT_OF(sums[1]));
    sum_phases(old, fresh->set, &names, sums[0], COUNT_OF(sums[0]));
    for (size_t i = 0; i < MINIMUM(names.count, COUNT_OF(sums[0])); i++) {
        if (sums[0][i].mean < 0.01 * old->like->values[METRIC_RUNTIME] &&
            sums[1][i].mean < 0.01 * fresh->like->values[METRIC_RUNTIME])
            continue;
        uint32_t id = names_add(&comparison->texts, names_text(&names, i));
        add_change(comparison, pairing,
                   (struct change){.label = names_text(&comparison->texts, id),
                                   .unit = UNIT_SECONDS,
                                   .old = statistics_of(sums[0][i]),
                                   .fresh = statistics_of(sums[1][i]),
                                   .direction = -1});
    }
    names_free(&names);
}

/* Whether all runs cover the same part of the program. Warns if not. */
static bool check_extent(struct comparison *comparison, const struct pairing *pairing)
{
    bool partial = false, differ = false;
    const struct batch *const batches[] = {&pairing->old, &pairing->fresh};
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        FOR_EACH (const struct outcome, run, batches[i]->set) {
            partial |= same_size(run, batches[i]->like) && run->partial;
            differ |=
                same_size(run, batches[i]->like) && iterations_differ(run, pairing->fresh.like);
        }
    }
    comparison->has_partial |= partial;
    if (partial || differ)
        lines_add(&comparison->warnings,
                  "runtime and other totals are not compared at %.0f ranks, as %s",
                  pairing->fresh.like->values[METRIC_RANKS],
                  partial ? "a trace lacks a part of its run"
                          : "the runs differ in their number of iterations");
    return !partial && !differ;
}

bool comparison_make(const struct result_set *old, const struct result_set *fresh,
                     struct comparison *comparison, struct error *error)
{
    bool single = result_set_has_one_size(old) && result_set_has_one_size(fresh);
    size_t common = 0;
    *comparison = (struct comparison){0};
    for (size_t i = 0; !single && i < old->count + fresh->count; i++) {
        bool is_old = i < old->count;
        const struct outcome *run = is_old ? &old->items[i] : &fresh->items[i - old->count];
        const struct outcome *partner = result_set_first_of_size(is_old ? fresh : old, run);
        common += is_old && partner && result_set_first_of_size(old, run) == run;
        if (!partner)
            lines_add(
                &comparison->warnings, "only the %s side has a run of %.0f ranks and %.0f threads",
                is_old ? "old" : "new", run->values[METRIC_RANKS], run->values[METRIC_THREADS]);
    }
    FOR_EACH (const struct outcome, run, fresh) {
        if (result_set_first_of_size(fresh, run) != run)
            continue;
        struct pairing pairing = {.old = {old, single ? old->items : run},
                                  .fresh = {fresh, run},
                                  .paired = single || result_set_first_of_size(old, run),
                                  .of_series = common > 1};
        comparison->sizes++;
        comparison->paired_sizes += pairing.paired;
        pairing.same_extent = check_extent(comparison, &pairing);
        FOR_EACH_LISTED (metric, IN_COMPARISON)
            add_metric(comparison, &pairing, metric);
        FOR_EACH_METRIC (metric)
            if (metric_is_factor(metric))
                add_metric(comparison, &pairing, metric);
        if (pairing.paired && pairing.same_extent)
            add_phases(comparison, &pairing);
    }
    return single || common || FAIL(error, "the two sides have no size in common");
}

void comparison_free(struct comparison *comparison)
{
    ARRAY_FREE(&comparison->changes);
    names_free(&comparison->texts);
    names_free(&comparison->warnings);
}
