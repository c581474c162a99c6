/* Finds the compute phases of a run from the places and the clusters of its bursts.
 * doc/structure.md gives the method. */
#ifndef ANALYZER_PHASES_PHASES_H
#define ANALYZER_PHASES_PHASES_H

#include "analyzer/phases/density.h"
#include "analyzer/phases/features.h"
#include "analyzer/results/run.h"

struct phase_settings {
    const char *features; /* with commas between; NULL to have them chosen */
    double radius;        /* as a share; 0 to have it chosen */
    uint64_t least_bursts;
    int64_t least_burst_ns; /* NO_TIME to have it chosen */
};

/* Fills a zeroed result. */
bool phases_find(const struct trace *trace, const struct focus *focus,
                 const struct phase_settings *settings, struct phases *phases, struct error *error);

/* histogram.c */
bool histogram_make(const struct trace *trace, const struct focus *focus, const char *feature,
                    struct histogram *histogram, struct error *error);

/* tracking.c. Every run has its phases, and the series is in its final order. */
void tracking_follow(struct series *series);

#endif
