/* Makes the two sides of a comparison comparable. They must have been analyzed with the same
 * options, and their scalabilities get the same reference size and the same kind of scaling. */
#ifndef ANALYZER_COMPARE_NORMALIZATION_H
#define ANALYZER_COMPARE_NORMALIZATION_H

#include "analyzer/compare/result_set.h"

/* SCALING_AUTO is resolved from the old side. */
bool result_sets_normalize(struct result_set *old, struct result_set *fresh, enum scaling scaling,
                           struct error *error);

#endif
