/* Finds the functions in which a phase runs, and names it after one. */
#ifndef ANALYZER_PHASES_NAMING_H
#define ANALYZER_PHASES_NAMING_H

#include "analyzer/phases/refine.h"

/* `largest` is the stretch that has most of the phase's time. */
void naming_describe(const struct trace *trace, const struct tally *tally,
                     const struct stretch *largest, struct phase *phase);

#endif
