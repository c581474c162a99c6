#include "analyzer/phases/features.h"

#include "analyzer/metrics/useful_time.h"
#include "common/text.h"

#include <string.h>

static bool find_counter(const struct trace *trace, const char *name, uint32_t *id,
                         struct error *error)
{
    *id = strcmp(name, "instructions") == 0 ? useful_time_counter(trace, USED_INSTRUCTIONS)
          : strcmp(name, "cycles") == 0     ? useful_time_counter(trace, USED_CYCLES)
                                            : names_find(&trace->counters, name);
    return *id != NO_ID || strcmp(name, "duration") == 0 ||
           FAIL(error, "it has no counter '%s' (`poptrace info` lists its counters)", name);
}

bool feature_parse(const struct trace *trace, const char *text, size_t length,
                   struct feature *feature, struct error *error)
{
    char top[sizeof feature->name];
    TEXT_PRINT(feature->name, "%.*s", (int)length, text);
    TEXT_PRINT(top, "%s",
               strcasecmp(feature->name, "ipc") == 0 ? "instructions/cycles" : feature->name);
    char *slash = strchr(top, '/');
    feature->is_ratio = slash != NULL;
    feature->bottom = NO_ID;
    if (slash)
        *slash = '\0';
    return find_counter(trace, top, &feature->top, error) &&
           (!slash || find_counter(trace, slash + 1, &feature->bottom, error));
}

grid_position grid_compute(const struct grid *grid, const struct burst *burst)
{
    grid_position position = 0;
    for (size_t i = 0; i < grid->count && burst->whole_ns >= grid->least_ns; i++) {
        float value = (float)feature_value(&grid->features[i], burst);
        if (isnan(value))
            return 0;
        double cell = GRID_ORIGIN + grid->cells_per_e[i] * (double)logf(MAXIMUM(value, 1e-9F));
        position |= (uint64_t)(int32_t)CLAMP(cell, 64, 2 * GRID_ORIGIN - 64) << 16 * i;
    }
    return position;
}

/* Most bursts are short, and a table is quicker than their logarithm. A feature that needs counters
 * gives these bursts, which have none, no position. */
void grid_prepare(struct grid *grid)
{
    for (int64_t length_ns = 0; length_ns < SHORT_BURST_NS; length_ns++)
        grid->short_positions[length_ns] =
            grid->count == 1 ? (uint16_t)grid_compute(grid, &(struct burst){.whole_ns = length_ns})
                             : 0;
}
