/* How useful time is spread over the values of a counter or of a ratio of two. */
#ifndef ANALYZER_PHASES_HISTOGRAM_H
#define ANALYZER_PHASES_HISTOGRAM_H

#include "analyzer/phases/features.h"

bool histogram_make(const struct trace *trace, const struct focus *focus, const char *feature,
                    struct histogram *histogram, struct error *error);

#endif
