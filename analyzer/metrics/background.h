/* Gathers what a trace says of how its run was made. */
#ifndef ANALYZER_METRICS_BACKGROUND_H
#define ANALYZER_METRICS_BACKGROUND_H

#include "analyzer/results/run.h"

/* Fills a zeroed result. */
void background_describe(const struct trace *trace, struct background *background);

#endif
