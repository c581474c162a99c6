/* POP's additive form, in which each loss is a share of the runtime and the children's add up. */
#ifndef ANALYZER_METRICS_ADDITIVE_H
#define ANALYZER_METRICS_ADDITIVE_H

#include "analyzer/results/metrics.h"

/* Replaces the factors under parallel efficiency and under device efficiency. */
void additive_convert(struct run *run);

#endif
