/* Each factor in a sentence, for a reader who has never heard of POP. */
#ifndef ANALYZER_RENDER_EXPLANATIONS_H
#define ANALYZER_RENDER_EXPLANATIONS_H

#include "analyzer/figures.h"

/* NULL for a figure that is no factor. */
const char *explanation_of(enum figure figure);

#endif
