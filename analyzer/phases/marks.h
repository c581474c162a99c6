/* Turns phases into regions of the trace in memory, so that all that can be said of a region can be
 * said of a phase. */
#ifndef ANALYZER_PHASES_MARKS_H
#define ANALYZER_PHASES_MARKS_H

#include "analyzer/results/phases.h"

struct mark_name {
    char text[32];
};

/* Of the region for the phase with that id. */
struct mark_name mark_name(uint32_t id);

/* A visit to a phase begins with one of its bursts, and lasts up to the next burst that is neither
 * its own nor slight. So it has the calls that follow the phase, in which its imbalance shows.
 * `labels` has a bit for each phase to mark. The trace must have been matched. */
bool marks_insert(struct trace *trace, const struct focus *focus, const struct phases *phases,
                  uint32_t labels, struct error *error);

#endif
