/* How each rank's main thread spent the focus. */
#ifndef ANALYZER_METRICS_USEFUL_TIME_H
#define ANALYZER_METRICS_USEFUL_TIME_H

#include "analyzer/results/node.h"
#include "formats/model/cursor.h"
#include "simulator/replay/focus.h"

enum used_counter {
    USED_INSTRUCTIONS,
    USED_CYCLES,
    USED_CPU_TIME,
    USED_PREEMPTIONS,
    USED_COUNTERS
};

/* The trace's counter for each of ours, or NO_ID. */
uint32_t useful_time_counter(const struct trace *trace, enum used_counter counter);

/* Adds the part of the burst before the cursor's step that lies in the window, and gives its
 * length. */
int64_t useful_time_add_burst(struct useful_time *time, struct interval window,
                              const struct cursor *cursor);

/* Fills one entry of `times` for each rank. */
bool useful_time_measure(const struct trace *trace, const struct focus *focus,
                         struct useful_time *times, struct error *error);

#endif
