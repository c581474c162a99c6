/* Extends the factors of a series to a size that was not run. doc/simulation.md gives the method.
 */
#ifndef ANALYZER_METRICS_PROJECTION_H
#define ANALYZER_METRICS_PROJECTION_H

#include "analyzer/results/metrics.h"

struct projected_factor {
    enum metric metric;
    const char *model;       /* how 1 / factor grows */
    double value, fit_error; /* the second is the root mean square of the residuals */
    double low, high;        /* over the models that fit about as well */
};

struct projection {
    struct run run;                     /* its metrics alone */
    struct projected_factor factors[8]; /* the lowest first */
    size_t count;
};

/* `ranks` keeps the largest run's threads per rank. */
bool projection_make(const struct series *series, uint64_t ranks, struct projection *projection,
                     struct error *error);

#endif
