/* How each rank's main thread spent the focus. */
#ifndef ANALYZER_USAGE_H
#define ANALYZER_USAGE_H

#include "formats/model/cursor.h"
#include "simulator/focus.h"

enum used_counter {
    USED_INSTRUCTIONS,
    USED_CYCLES,
    USED_CPU_TIME,
    USED_PREEMPTIONS,
    USED_COUNTERS
};

struct usage {
    int64_t inside_ns; /* time within the focus's region */
    int64_t useful_ns;
    int64_t idle_ns; /* outside MPI, but not computing */
    int64_t io_ns, flush_ns, poll_gaps_ns;
    int64_t counted_ns;            /* useful time that has counters */
    double counters[MAX_COUNTERS]; /* the trace's */
};

/* The trace's counter for each of ours, or NO_ID. */
uint32_t usage_counter(const struct trace *trace, enum used_counter counter);

/* Adds the part of the burst before the cursor's step that lies in the window, and gives its
 * length. */
int64_t usage_add_burst(struct usage *usage, struct interval window, const struct cursor *cursor);

/* Fills one usage per rank. */
bool usage_measure(const struct trace *trace, const struct focus *focus, struct usage *usages,
                   struct error *error);

/* A helper's part in that, without `usages`. */
bool usage_share(const struct trace *trace, const struct focus *focus, struct usage *usages,
                 struct error *error);

#endif
