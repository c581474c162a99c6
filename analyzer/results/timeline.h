/* A run as a small picture: what a sample of its threads mostly did in each slice of time. */
#ifndef ANALYZER_RESULTS_TIMELINE_H
#define ANALYZER_RESULTS_TIMELINE_H

#include "analyzer/results/phases.h"

/* Below these are the labels of phases, with 0 for other computation. */
enum activity {
    ACTIVITY_MPI = MAX_PHASES + 1,
    ACTIVITY_IO,
    ACTIVITY_IDLE,
    ACTIVITY_NONE,
    ACTIVITY_COUNT
};

enum { TIMELINE_ROWS = 32, TIMELINE_SLICES = 4000 };

struct timeline {
    double from_s, to_s;
    size_t rows, threads;
    struct {
        int32_t rank;
        uint32_t thread;
        uint8_t slices[TIMELINE_SLICES];
    } row[TIMELINE_ROWS];
};

struct timelines {
    struct timeline whole;
    struct timeline detail; /* of the window's middle; no rows if the whole shows as much */
};

#endif
