/* How useful time is spread over the values of a counter or of a ratio of two. */
#include "analyzer/phases/phases.h"

#include "common/quantity.h"

#include <string.h>

bool histogram_make(const struct trace *trace, const struct focus *focus, const char *feature,
                    struct histogram *histogram, struct error *error)
{
    *histogram = (struct histogram){0};
    bool made = feature_parse(trace, feature, strlen(feature), &histogram->feature, error);
    for (const struct thread *thread = trace->threads.items;
         made && thread < ARRAY_END(&trace->threads); thread++) {
        struct burst_walk walk = burst_walk_of(focus, thread);
        struct burst burst;
        struct cursor cursor = cursor_open(trace, thread, error);
        while (thread_computes(trace, thread) && cursor_next(&cursor)) {
            double value = burst_take(&walk, &cursor, &burst)
                               ? feature_value(&histogram->feature, &burst)
                               : NAN;
            if (isnan(value))
                continue;
            double bin = HISTOGRAM_BINS / 2.0 + HISTOGRAM_BINS_PER_DECADE * log10(value) + 1e-9;
            histogram->time_s[(size_t)CLAMP(bin, 0, HISTOGRAM_BINS - 1)] +=
                seconds_of(burst.useful_ns);
            histogram->counted_s += seconds_of(burst.useful_ns);
        }
        made = cursor_close(&cursor);
    }
    return made;
}
