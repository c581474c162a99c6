/* Short names that tell the runs of a series apart. */
#ifndef ANALYZER_RESULTS_TITLES_H
#define ANALYZER_RESULTS_TITLES_H

#include "analyzer/results/metrics.h"

/* Fills series->titles, once the series is in its final order. False when memory runs out. */
bool titles_choose(struct series *series);

static inline const char *title_of(const struct series *series, size_t run)
{
    return names_text(&series->titles, run);
}

#endif
