/* The waits of a run by place and rank, its critical path, and the bursts that cause the waits. */
#ifndef ANALYZER_PROFILE_WAITS_H
#define ANALYZER_PROFILE_WAITS_H

#include "analyzer/results/time_by_key.h"
#include "simulator/models/wait_states.h"

struct rank_waits {
    double waited_ns[WAIT_STATES], critical_ns, caused_ns;
};

/* The accounts are sorted and named, and it does not refer to the trace. */
struct waits {
    double total_ns[WAIT_STATES], critical_ns;
    struct time_by_key sites; /* by place and state */
    /* By the places around a burst; or twice by the place of a step, the second with IN_STEP. */
    struct time_by_key critical, causes;
    ARRAY(struct rank_waits) ranks;
};

/* No place has this value. */
#define IN_STEP UINT64_MAX

/* waits_free is due in any case. */
bool waits_find(struct trace *trace, const struct focus *focus, struct waits *waits,
                struct error *error);
void waits_free(struct waits *waits);

#endif
