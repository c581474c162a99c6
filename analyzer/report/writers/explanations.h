/* Each factor in a sentence, for a reader who has never heard of POP. */
#ifndef ANALYZER_REPORT_WRITERS_EXPLANATIONS_H
#define ANALYZER_REPORT_WRITERS_EXPLANATIONS_H

#include "analyzer/results/metrics.h"

/* NULL for a metric that is no factor. */
const char *explanation_of(enum metric metric);

#endif
