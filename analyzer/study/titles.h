/* Short names that tell the runs of a series apart. */
#ifndef ANALYZER_STUDY_TITLES_H
#define ANALYZER_STUDY_TITLES_H

#include "analyzer/results/run.h"

/* Fills series->titles, once the series is in its final order. */
void titles_choose(struct series *series);

#endif
