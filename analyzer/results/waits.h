/* The waits of a run by place and rank, its critical path, and the bursts that cause the waits. */
#ifndef ANALYZER_RESULTS_WAITS_H
#define ANALYZER_RESULTS_WAITS_H

#include "analyzer/results/time_by_key.h"
#include "simulator/models/wait_states.h"

struct rank_waits {
    double waited_ns[WAIT_STATES], critical_ns, caused_ns;
};

/* The sums are sorted and named, and it does not refer to the trace. */
struct waits {
    double total_ns[WAIT_STATES], critical_ns;
    struct time_by_key sites; /* by place and state */
    /* A burst by the two places around it, and a call by its place and IN_STEP. */
    struct time_by_key critical, causes;
    ARRAY(struct rank_waits) ranks;
};

/* No place has this value. */
#define IN_STEP UINT64_MAX

#endif
