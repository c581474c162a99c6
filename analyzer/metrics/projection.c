/* Extends the factors of a series to a size that was not run, as doc/simulation.md explains. */
#include "analyzer/metrics/scaling.h"

#include <math.h>

static const char *const models[] = {"constant", "logarithmic", "square root", "linear"};

struct fit {
    double value, error;
};

static double growth(size_t model, double threads)
{
    return model == 0 ? 0 : model == 1 ? log2(threads) : model == 2 ? sqrt(threads) : threads;
}

/* Fits 1 / factor = a + b * growth by least squares. b is not negative, or an efficiency that rises
 * over the runs would be projected to rise without limit. */
static struct fit fit_model(const struct series *series, enum metric metric, size_t model,
                            double threads)
{
    double count = (double)series->count, mean_x = 0, mean_y = 0, xx = 0, xy = 0, squares = 0;
    FOR_EACH (const struct run, run, series) {
        mean_x += growth(model, run->values[METRIC_THREADS]) / count;
        mean_y += 1 / run->values[metric] / count;
    }
    FOR_EACH (const struct run, run, series) {
        double x = growth(model, run->values[METRIC_THREADS]) - mean_x;
        xx += x * x;
        xy += x * (1 / run->values[metric] - mean_y);
    }
    double slope = xx > 0 ? fmax(xy / xx, 0) : 0;
    FOR_EACH (const struct run, run, series)
        squares +=
            pow(run->values[metric] -
                    1 / (mean_y + slope * (growth(model, run->values[METRIC_THREADS]) - mean_x)),
                2);
    return (struct fit){1 / (mean_y + slope * (growth(model, threads) - mean_x)),
                        sqrt(squares / count)};
}

static struct projected_factor project(const struct series *series, enum metric metric,
                                       double threads)
{
    const double negligible = 1e-3;
    struct fit fits[COUNT_OF(models)];
    size_t best = 0;
    for (size_t model = 0; model < COUNT_OF(models); model++) {
        fits[model] = fit_model(series, metric, model, threads);
        best = fits[model].error < fits[best].error && fits[0].error > negligible ? model : best;
    }
    struct projected_factor factor = {metric,           models[best],     fits[best].value,
                                      fits[best].error, fits[best].value, fits[best].value};
    for (size_t model = 0; model < COUNT_OF(models); model++) {
        if (fits[model].error <= 2 * factor.fit_error + negligible) {
            factor.low = fmin(factor.low, fits[model].value);
            factor.high = fmax(factor.high, fits[model].value);
        }
    }
    return factor;
}

static int by_value(const void *left, const void *right)
{
    const struct projected_factor *a = left, *b = right;
    return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(a->metric, b->metric);
}

static double add_fit(const struct series *series, enum metric factor)
{
    struct projection *projection = series->projection;
    struct projected_factor fitted =
        project(series, factor, projection->run.values[METRIC_THREADS]);
    if (!isnan(fitted.value))
        ARRAY_PUSH(&projection->factors, fitted);
    return fitted.value;
}

/* The factors of the list IN_TRENDS are fitted, and those above them are the product of their
 * children. */
static void project_factor(const struct series *series, enum metric factor)
{
    double *values = series->projection->run.values, product = 1;
    bool has_children = false, all_fitted = true;
    FOR_EACH_CHILD (child, factor) {
        bool is_fitted = metric_table[child].order[IN_TRENDS];
        /* A series without threads loses nothing to them. */
        bool is_absent = is_fitted && metric_table[child].shown != ALWAYS && isnan(values[child]);
        product *= is_absent ? 1 : values[child];
        has_children = true;
        all_fitted &= is_fitted;
    }
    if (metric_table[factor].order[IN_TRENDS])
        values[factor] = add_fit(series, factor);
    else if (has_children)
        /* Communication is known even where serialization and transfer are not. */
        values[factor] = isnan(product) && all_fitted ? add_fit(series, factor) : product;
}

bool projection_make(struct series *series, uint64_t ranks, struct error *error)
{
    const double *reference = series_reference(series)->values, *last = ARRAY_LAST(series)->values;
    size_t sizes = 1;
    for (size_t i = 1; i < series->count; i++)
        sizes +=
            series->items[i].values[METRIC_THREADS] > series->items[i - 1].values[METRIC_THREADS];
    if (sizes < 3)
        return FAIL(error, "--project needs runs of three or more sizes, and these have %zu",
                    sizes);
    if ((double)ranks <= last[METRIC_RANKS])
        return FAIL(error, "--project needs more ranks than the largest run has (%.0f)",
                    last[METRIC_RANKS]);
    struct projection *projection = series->projection = allocate(1, sizeof *projection);
    double *values = projection->run.values;
    run_init(&projection->run, "(projected)");
    projection->run.projected = true;
    values[METRIC_RANKS] = (double)ranks;
    values[METRIC_THREADS] = round((double)ranks * last[METRIC_THREADS] / last[METRIC_RANKS]);

    /* Backwards through the tree, so that children come before their parents. */
    enum metric factors[METRIC_COUNT];
    size_t count = 0;
    FOR_EACH_FACTOR (factor)
        factors[count++] = factor;
    while (count > 0)
        project_factor(series, factors[--count]);
    ARRAY_SORT(&projection->factors, by_value);

    /* The problem is taken to grow by the same power of the threads as it has over the runs. */
    double power = log(ARRAY_LAST(series)->workload / series->items[0].workload) /
                   log(last[METRIC_THREADS] / series->items[0].values[METRIC_THREADS]);
    double workload =
        ARRAY_LAST(series)->workload * pow(values[METRIC_THREADS] / last[METRIC_THREADS], power);
    values[METRIC_SPEEDUP] = values[METRIC_GLOBAL] / reference[METRIC_GLOBAL] *
                             values[METRIC_THREADS] / reference[METRIC_THREADS];
    values[METRIC_RUNTIME] = reference[METRIC_RUNTIME] / values[METRIC_SPEEDUP] * workload;
    return true;
}
