/* Finds the functions in which each phase runs, and names it after one. */
#ifndef ANALYZER_PHASES_NAMING_H
#define ANALYZER_PHASES_NAMING_H

#include "analyzer/phases/refine.h"

/* The phases must have their times and places. */
void naming_describe(const struct trace *trace, const struct tally *tally, struct phases *phases);

#endif
