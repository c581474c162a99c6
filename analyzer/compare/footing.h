/* Puts the two sides of a comparison on one footing: the same options, and for the factors that
 * relate runs, the same reference size and kind of scaling. */
#ifndef ANALYZER_COMPARE_FOOTING_H
#define ANALYZER_COMPARE_FOOTING_H

#include "analyzer/compare/side.h"

/* SCALING_AUTO is resolved from the old side. */
bool footing_level(struct side *old, struct side *fresh, enum scaling scaling, struct error *error);

#endif
