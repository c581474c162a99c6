/* The factors of each iteration that need no replay. */
#ifndef ANALYZER_METRICS_PER_ITERATION_H
#define ANALYZER_METRICS_PER_ITERATION_H

#include "analyzer/results/run.h"
#include "analyzer/window/window.h"

/* Fills run->iterations. Past 2,000 iterations, neighbouring ones share an entry. */
bool per_iteration_measure(const struct trace *trace, const struct window *window, struct run *run,
                           struct error *error);

struct advice {
    char text[256];
};

/* For a run with the default window: sets the text if set-up or tear-down distort its metrics. */
bool per_iteration_advise(const struct trace *trace, const struct run *run, struct advice *advice,
                          struct error *error);

#endif
