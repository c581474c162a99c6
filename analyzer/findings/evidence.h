/* Where a run's time goes, as findings cite it. A walk gathers what needs no replay, and that tells
 * which fixes are worth a lane. The replay that tries those adds the rest. */
#ifndef ANALYZER_FINDINGS_EVIDENCE_H
#define ANALYZER_FINDINGS_EVIDENCE_H

#include "analyzer/metrics/teams.h"
#include "analyzer/phases/cells.h"
#include "analyzer/results/findings.h"
#include "simulator/models/whatif.h"

#define SMALL_MESSAGE_BYTES 4096

/* A call ends late if it takes that many times as long as on a slow network. */
enum {
    SLOW_HOP_NS = 20000,
    LATE_EXIT_FACTOR = 5,
    LEAST_LATE_EXIT_NS = LATE_EXIT_FACTOR * SLOW_HOP_NS
};

/* What every process needs to know of a run, besides its trace. */
struct run_traits {
    uint32_t cpu_time, preemptions, cycles; /* counters, or NO_ID */
    double frequency;                       /* in GHz, or NAN */
    bool own_recording; /* poptrace recorded it, so the cost of a call is known */
    bool hybrid;
    size_t labels; /* the phases, and label 0 for computation in none of them */
};

/* What the replays of one run have in common. */
struct replay_context {
    const struct trace *trace;
    const struct run *run;
    uint64_t eager_limit_bytes;
    struct run_traits traits;
};

struct replay_context context_of(const struct trace *trace, const struct run *run,
                                 uint64_t eager_limit_bytes);

/* Takes the time off the core out of a burst that was preempted. */
struct burst burst_without_noise(const struct run_traits *traits, const struct burst *burst);

/* Where time is lost. Unless noted, it is summed by the place of the call, in the baseline: the run
 * without the machine's disturbances. */
enum cost_category {
    COST_NOISE, /* time off the core, by the places around the burst */
    COST_WAITS, /* with the work evened out: by place, and whether the call is a collective */
    COST_LATE_EXITS,
    COST_SMALL, /* messages */
    COST_LARGE,
    COST_COLLECTIVES,
    COST_IO,
    COST_CATEGORIES
};

struct volume {
    double count, bytes;
};

enum { LARGE, SMALL };

/* Of the calls in the window. */
struct call_counts {
    double calls;
    struct volume sends[2]; /* LARGE and SMALL */
    double
        most_ns[COST_CATEGORIES]; /* the calls' lengths, which bound the costs that need a replay */
};

struct evidence {
    size_t labels;
    double *work_ns;                   /* see work_in */
    double average_ns[MAX_PHASES + 2]; /* of that over the ranks, by label */
    size_t idlest[MAX_PHASES + 2];     /* the rank with least of it */
    struct call_counts counts;
    ARRAY(struct volume) collectives;          /* by routine */
    struct time_by_key costs[COST_CATEGORIES]; /* all but COST_NOISE are filled by the replay */
};

/* The rank's work in that phase, without noise. The label evidence->labels gives all its work. */
static inline double *work_in(const struct evidence *evidence, size_t rank, size_t label)
{
    return &evidence->work_ns[rank * (evidence->labels + 1) + label];
}

/* Whether all ranks run the phase. */
static inline bool evidence_is_everywhere(const struct evidence *evidence, size_t label)
{
    return *work_in(evidence, evidence->idlest[label], label) > evidence->average_ns[label] / 20;
}

static inline double evidence_total_ns(const struct evidence *evidence, enum cost_category category)
{
    return time_by_key_total_ns(&evidence->costs[category]);
}

/* The walk. Call evidence_free even if it fails. */
bool evidence_gather(const struct replay_context *context, struct evidence *evidence,
                     struct error *error);
void evidence_free(struct evidence *evidence);

#endif
