/* Finds the total of an event among a run's counters. */
#ifndef ANALYZER_METRICS_EVENT_TOTALS_H
#define ANALYZER_METRICS_EVENT_TOTALS_H

#include "analyzer/results/run.h"

struct event_total {
    bool is_recorded;
    double count; /* NAN if it is not recorded, or was counted too little */
    double share; /* of the time for which it had a counter; below 1 the count is scaled up */
    const char *why_not; /* of a recorded event without a count */
};

/* The name may also be `instructions` or `cycles`. */
struct event_total event_total(const struct run *run, const char *name);

/* Whether the run has hardware events other than instructions and cycles. */
bool has_special_events(const struct run *run);

#endif
