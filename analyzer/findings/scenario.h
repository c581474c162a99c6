/* A scenario is a fix, expressed as changes to the lengths of bursts and calls in a replay. */
#ifndef ANALYZER_FINDINGS_SCENARIO_H
#define ANALYZER_FINDINGS_SCENARIO_H

#include "analyzer/metrics/teams.h"
#include "analyzer/phases/cells.h"
#include "analyzer/results/findings.h"
#include "simulator/models/whatif.h"

#define SMALL_MESSAGE_BYTES 4096

/* What recording adds to a call, at the least; see doc/performance.md. */
#define RECORDED_CALL_NS 50

enum scenario_change {
    CHANGE_NOISE = 1,            /* a preempted burst takes only its CPU time */
    CHANGE_LATE_EXITS = 2,       /* a collective takes no longer than a slow network explains */
    CHANGE_OVERSUBSCRIPTION = 4, /* the same for every call that communicates */
    CHANGE_SMALL = 8,            /* small messages take a tenth of the time */
    CHANGE_LARGE = 16,           /* large messages take half the time */
    CHANGE_COLLECTIVES = 32,     /* collectives take half the time */
    CHANGE_IO = 64,              /* file calls take no time */
    CHANGE_RECORDER = 128,       /* recording takes no time */
    CHANGE_IMBALANCE = 256,      /* no rank computes longer than the average */
    CHANGE_TEAM = 512,           /* main threads take `factor` of their time in `region` */
};

struct scenario {
    unsigned changes;
    uint32_t balanced_labels; /* a bit for each phase that is evened out */
    uint32_t shared_labels;   /* those of them that all ranks run */
    uint32_t label, routine;  /* a phase or a collective that takes `factor` of its time; or 0 */
    double factor;
    place_id region; /* a parallel region, or 0 for the serial code */
};

/* What the replays of one run have in common. */
struct replay_context {
    const struct trace *trace;
    const struct run *run;
    uint64_t eager_limit_bytes;
    uint32_t cpu_time, preemptions, cycles; /* counters, or NO_ID */
    bool own_recording; /* poptrace recorded it, so the cost of a call is known */
    bool hybrid;
    size_t labels;                     /* the phases, and label 0 for computation in none of them */
    double *work_ns;                   /* see work_in */
    double average_ns[MAX_PHASES + 2]; /* of that over the ranks, by label */
};

/* Leaves work_ns out. Only scenarios that even out work need it. */
struct replay_context context_of(const struct trace *trace, const struct run *run,
                                 uint64_t eager_limit_bytes);

/* The rank's work in that phase. The label context->labels gives all its work. */
static inline double *work_in(const struct replay_context *context, size_t rank, size_t label)
{
    return &context->work_ns[rank * (context->labels + 1) + label];
}

/* Takes the time off the core out of a burst that was preempted. */
struct burst burst_without_noise(const struct replay_context *context, const struct burst *burst);

/* What the step takes in the scenario, apart from waiting for other ranks. */
double scenario_own_ns(const struct replay_context *context, const struct scenario *scenario,
                       const struct replayed_step *replayed);

/* `waits` is NULL, or gets the waiting that is left, keyed as COST_WAITS of evidence.h is. */
bool scenario_predict(const struct replay_context *context, const struct scenario *scenario,
                      struct prediction *prediction, struct time_by_key *waits,
                      struct error *error);

#endif
