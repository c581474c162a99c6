/* What a run recorded with --summary has in place of steps: its sums from MPI_Init to MPI_Finalize.
 */
#ifndef FORMATS_MODEL_TOTALS_H
#define FORMATS_MODEL_TOTALS_H

#include "formats/model/trace.h"

/* How a thread spent a span of time, or several threads together. */
struct useful_time {
    int64_t inside_ns; /* within the focus's region */
    int64_t useful_ns;
    int64_t idle_ns; /* in the OpenMP runtime, or waiting for another thread */
    int64_t io_ns, flush_ns, poll_gaps_ns;
    int64_t counted_ns;            /* useful time that has counters */
    double counters[MAX_COUNTERS]; /* in the order of the trace's */
    /* The part of `counted_ns` whose counters are estimated from a sample (short_bursts.h), and the
     * variance of that estimate for instructions and for cycles. */
    int64_t estimated_ns, estimated_bursts;
    double variances[2];
    double device_sleep_ns; /* of a main thread: off its core in calls of a device's runtime */
};

/* Adds the useful time, the I/O and the counters of another thread. */
static inline void useful_time_add(struct useful_time *sum, const struct useful_time *part)
{
    sum->useful_ns += part->useful_ns;
    sum->io_ns += part->io_ns;
    sum->counted_ns += part->counted_ns;
    sum->estimated_ns += part->estimated_ns;
    sum->estimated_bursts += part->estimated_bursts;
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        sum->counters[i] += part->counters[i];
    for (size_t i = 0; i < COUNT_OF(sum->variances); i++)
        sum->variances[i] += part->variances[i];
}

struct rank_totals {
    struct interval span;
    int64_t off_ns; /* the part of it in which measurement was off */
    struct useful_time main, workers;
    uint32_t worker_count;
    int64_t most_worker_useful_ns;

    /* What tells how a rank that did not end went on after `span`. */
    bool was_computing;      /* it was in no call */
    int64_t saved_within_ns; /* it would have saved any further step so soon */
    int64_t silence_ns;      /* and without one so soon, if it lived */

    double samples; /* of all its threads */
};

/* Of one routine, over all threads of all ranks. */
struct call_totals {
    double count, time_ns;
    double bytes, sized; /* the second counts the messages or collectives that carried them */
};

/* How many samples of a rank were in the function of a site, and how many had it on their stack. */
struct function_totals {
    uint32_t rank, site;
    double exclusive, inclusive;
};

struct run_totals {
    ARRAY(struct function_totals) functions; /* in the order of the ranks */
    ARRAY(struct call_totals) calls;         /* by routine; those after the last have none */
    struct rank_totals ranks[];
};

static inline struct run_totals *run_totals_create(size_t ranks)
{
    return allocate(1, sizeof(struct run_totals) + ranks * sizeof(struct rank_totals));
}

static inline void run_totals_free(struct run_totals *totals)
{
    if (totals) {
        ARRAY_FREE(&totals->calls);
        ARRAY_FREE(&totals->functions);
    }
    free(totals);
}

/* The threads of the rank whose time counts, as thread_computes has it for events. */
static inline uint32_t totals_team_size(const struct trace *trace, size_t rank)
{
    return 1 + (trace->flags & TRACE_MPI_ALONE ? 0 : trace->totals->ranks[rank].worker_count);
}

/* Whether the routine is an MPI call, other than those between which the totals are taken. */
static inline bool totals_call_is_in_window(const struct trace *trace, size_t routine)
{
    unsigned role = trace->routines.items[routine].role;
    return role != ROLE_REGION && role != ROLE_INIT && role != ROLE_FINALIZE;
}

/* Why a summary cannot give something that needs events. */
#define ONLY_TOTALS "it was recorded with --summary, which keeps only totals"

#endif
