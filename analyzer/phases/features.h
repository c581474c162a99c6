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

/* Call it whenever the grid has been made or changed. */
void grid_prepare(struct grid *grid);

/* For grid_locate alone. */
grid_position grid_compute(const struct grid *grid, const struct burst *burst);

static inline grid_position grid_locate(const struct grid *grid, const struct burst *burst)
{
    return (uint64_t)burst->whole_ns < SHORT_BURST_NS && grid->short_positions[burst->whole_ns]
               ? grid->short_positions[burst->whole_ns]
               : grid_compute(grid, burst);
}

#endif
