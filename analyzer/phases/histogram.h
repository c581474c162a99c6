/* How useful time is spread over the values of a counter or of a ratio of two. */
#ifndef ANALYZER_PHASES_HISTOGRAM_H
#define ANALYZER_PHASES_HISTOGRAM_H

#include "analyzer/phases/features.h"

enum { HISTOGRAM_BINS_PER_DECADE = 10, HISTOGRAM_BINS = 30 * HISTOGRAM_BINS_PER_DECADE };

struct histogram {
    struct feature feature;
    double time_s[HISTOGRAM_BINS]; /* the first holds the zeros */
    double counted_s;
};

bool histogram_make(const struct trace *trace, const struct focus *focus, const char *feature,
                    struct histogram *histogram, struct error *error);

static inline double histogram_edge(size_t bin)
{
    return bin ? pow(10, ((double)bin - HISTOGRAM_BINS / 2.0) / HISTOGRAM_BINS_PER_DECADE) : 0;
}

#endif
