/* How each rank's main thread spent the focus. */
#ifndef ANALYZER_METRICS_USEFUL_TIME_H
#define ANALYZER_METRICS_USEFUL_TIME_H

#include "analyzer/results/node.h"
#include "formats/model/cursor.h"
#include "formats/model/short_bursts.h"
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

/* A thread's time while it is walked. It starts as zeros. */
struct thread_time {
    struct useful_time sums;
    struct short_bursts short_bursts;
    int64_t last_sample_ns; /* the end of the last short burst that had counters */

    /* Over those bursts, for the variance: for instructions and cycles, the sums of the products of
     * their weighted count c and their weighted time t. */
    struct sample_moments {
        uint32_t counter;
        double cc, ct, tt;
    } moments[2];
    uint64_t sample_count;
};

/* Adds the part of the burst before the cursor's step that lies in the window, and gives its
 * length. A burst may come in several parts. */
int64_t useful_time_add_burst(struct thread_time *time, struct interval window,
                              const struct cursor *cursor);

/* Adds the estimate for the short bursts to the sums, and gives those. */
const struct useful_time *thread_time_finish(struct thread_time *time);

/* Fills one entry of `times` for each rank. */
bool useful_time_measure(const struct trace *trace, const struct focus *focus,
                         struct useful_time *times, struct error *error);

#endif
