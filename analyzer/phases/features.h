/* The axes on which bursts are compared, and the grid on them. All axes are logarithmic. */
#ifndef ANALYZER_PHASES_FEATURES_H
#define ANALYZER_PHASES_FEATURES_H

#include "analyzer/results/phases.h"

/* "NAME" or "NAME/NAME", where a name is a counter's, or instructions, cycles or duration; or
 * "ipc". */
bool feature_parse(const struct trace *trace, const char *text, size_t length,
                   struct feature *feature, struct error *error);

/* NAN for a burst that was not counted. */
static inline double feature_value(const struct feature *feature, const struct burst *burst)
{
    if (!burst->counters && (feature->top != NO_ID || feature->bottom != NO_ID))
        return NAN;
    double top =
        feature->top == NO_ID ? (double)burst->whole_ns : (double)burst->counters[feature->top];
    if (!feature->is_ratio)
        return top;
    double bottom = feature->bottom == NO_ID ? (double)burst->whole_ns
                                             : (double)burst->counters[feature->bottom];
    return bottom > 0 ? top / bottom : NAN;
}

static inline grid_position grid_locate(const struct grid *grid, const struct burst *burst)
{
    grid_position position = 0;
    for (size_t i = 0; i < grid->count && burst->whole_ns >= grid->least_ns; i++) {
        float value = (float)feature_value(&grid->features[i], burst);
        if (isnan(value))
            return 0;
        double cell = GRID_ORIGIN + grid->cells_per_e[i] * (double)logf(MAXIMUM(value, 1e-9F));
        position |= (uint64_t)CLAMP(cell, 64, 2 * GRID_ORIGIN - 64) << 16 * i;
    }
    return position;
}

#endif
