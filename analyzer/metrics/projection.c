#include "analyzer/metrics/projection.h"

#include <math.h>

static const char *const models[] = {"constant", "logarithmic", "square root", "linear"};

struct fit {
    double value, error;
};

static double growth(size_t model, double threads)
{
    return model == 0 ? 0 : model == 1 ? log2(threads) : model == 2 ? sqrt(threads) : threads;
}

/* 1 / factor = a + b * growth, with b >= 0: losses do not shrink for ever. */
static struct fit fit_model(const struct series *series, enum metric metric, size_t model,
                            double threads)
{
    double count = (double)series->count, mean_x = 0, mean_y = 0, xx = 0, xy = 0, squares = 0;
    for (const struct run *run = series->items; run < ARRAY_END(series); run++) {
        mean_x += growth(model, run->values[METRIC_THREADS]) / count;
        mean_y += 1 / run->values[metric] / count;
    }
    for (const struct run *run = series->items; run < ARRAY_END(series); run++) {
        double x = growth(model, run->values[METRIC_THREADS]) - mean_x;
        xx += x * x;
        xy += x * (1 / run->values[metric] - mean_y);
    }
    double slope = xx > 0 ? fmax(xy / xx, 0) : 0;
    for (const struct run *run = series->items; run < ARRAY_END(series); run++)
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

static void multiply_up(const struct series *series, double *values)
{
    const double *reference = series->items[0].values;
    double threads = isnan(values[METRIC_OMP_PARALLEL]) ? 1 : values[METRIC_OMP_PARALLEL];
    if (isnan(values[METRIC_COMMUNICATION]))
        values[METRIC_COMMUNICATION] = values[METRIC_SERIALIZATION] * values[METRIC_TRANSFER];
    values[METRIC_MPI_PARALLEL] = values[METRIC_LOAD_BALANCE] * values[METRIC_COMMUNICATION];
    values[METRIC_PARALLEL] = values[METRIC_MPI_PARALLEL] * threads;
    values[METRIC_GLOBAL] = values[METRIC_PARALLEL] * values[METRIC_COMPUTATION];
    values[METRIC_SPEEDUP] = values[METRIC_GLOBAL] / reference[METRIC_GLOBAL] *
                             values[METRIC_THREADS] / reference[METRIC_THREADS];
    values[METRIC_RUNTIME] =
        reference[METRIC_RUNTIME] / values[METRIC_SPEEDUP] *
        (series->scaling == SCALING_WEAK ? values[METRIC_THREADS] / reference[METRIC_THREADS] : 1);
}

bool projection_make(const struct series *series, uint64_t ranks, struct projection *projection,
                     struct error *error)
{
    static const enum metric leaves[] = {METRIC_LOAD_BALANCE, METRIC_SERIALIZATION,
                                         METRIC_TRANSFER,     METRIC_COMPUTATION,
                                         METRIC_OMP_PARALLEL, METRIC_COMMUNICATION};
    const double *last = ARRAY_LAST(series)->values;
    double *values = projection->run.values;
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
    *projection = (struct projection){.run = {.complete = true, .projected = true}};
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        values[i] = NAN;
        projection->run.reasons[i] = NO_ID;
    }
    values[METRIC_RANKS] = (double)ranks;
    values[METRIC_THREADS] = round((double)ranks * last[METRIC_THREADS] / last[METRIC_RANKS]);
    for (size_t i = 0;
         i < COUNT_OF(leaves) && (leaves[i] != METRIC_COMMUNICATION ||
                                  isnan(values[METRIC_SERIALIZATION] * values[METRIC_TRANSFER]));
         i++) {
        struct projected_factor factor = project(series, leaves[i], values[METRIC_THREADS]);
        if (!isnan(values[leaves[i]] = factor.value))
            projection->factors[projection->count++] = factor;
    }
    array_sort(projection->factors, projection->count, sizeof *projection->factors, by_value);
    multiply_up(series, values);
    return true;
}
