/* Follows phases through a series of runs, and compares each with its own in the reference. */
#ifndef ANALYZER_PHASES_TRACKING_H
#define ANALYZER_PHASES_TRACKING_H

#include "analyzer/results/run.h"

/* Every run has its phases, and the series is in its final order. */
void tracking_follow(struct series *series);

#endif
