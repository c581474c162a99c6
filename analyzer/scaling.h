/* The figures that compare each run of a series with the smallest. */
#ifndef ANALYZER_SCALING_H
#define ANALYZER_SCALING_H

#include "analyzer/figures.h"

/* Sorts the runs by threads, and resolves SCALING_AUTO. */
void scaling_analyze(struct series *series, enum scaling scaling);

#endif
