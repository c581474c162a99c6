/* Where a run's time goes, as findings cite it. A walk gathers what needs no replay, and that tells
 * which fixes are worth a lane. The replay that tries those adds the rest. */
#ifndef ANALYZER_FINDINGS_EVIDENCE_H
#define ANALYZER_FINDINGS_EVIDENCE_H

#include "analyzer/findings/code_profile.h"
#include "analyzer/findings/device_evidence.h"
#include "analyzer/metrics/teams.h"
#include "analyzer/phases/instances.h"
#include "simulator/models/whatif.h"

#define MOST_RANKS_WITH_USES 8192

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
    bool hybrid, has_samples;
    size_t labels; /* the phases, and label 0 for computation in none of them */
    /* Under which label each is evened out: its own if it is common (balancing.h), and else 0. */
    uint8_t pools[MAX_PHASES + 1];
    uint32_t by_visits; /* a bit for each common phase that is phase_differs_in_visits */
};

/* What the replays of one run have in common. */
struct replay_context {
    const struct trace *trace;
    const struct run *run;
    uint64_t eager_limit_bytes;
    struct run_traits traits;
};

struct replay_context context_of(const struct trace *trace, const struct run *run);

/* Takes the time off the core out of a burst that was preempted. */
struct burst burst_without_noise(const struct run_traits *traits, const struct burst *burst);

/* Where time is lost. Unless noted, it is summed by the place of the call, in the baseline: the run
 * without the machine's disturbances. */
enum cost_category {
    COST_NOISE,      /* time off the core, by the places around the burst */
    COST_WAITS,      /* with the work evened out: by place, and whether the call is a collective */
    COST_LATE_EXITS, /* by place and rank */
    COST_SMALL,      /* messages */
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

/* What a rank can be blamed for. */
enum rank_amount { SMALL_SENDS, LARGE_BYTES, FILE_TIME, PREEMPTED_TIME, RANK_AMOUNTS };

/* Of a rank's main thread in one pool of labels, without noise or waiting for a device. */
struct rank_work {
    double work_ns; /* its bursts, and the time after them in which it waits for its team */
    double bursts_ns;
    double paces, paced_samples; /* the sum of TRACK_CORE_PACE at its samples, and their number */
};

struct evidence {
    size_t labels;
    struct rank_work *work;            /* see work_in */
    double average_ns[MAX_PHASES + 2]; /* of that over the ranks that run it, by label */
    double most_ns[MAX_PHASES + 2];    /* that of the busiest rank */
    /* Of a phase in by_visits: the excess that its busiest rank would have besides, if its core
     * were no faster than the others. */
    double hidden_ns[MAX_PHASES + 1];
    double (*amounts)[RANK_AMOUNTS]; /* by rank */
    struct instance_weights instances;
    rank_use_list rank_uses; /* empty beyond MOST_RANKS_WITH_USES */
    struct call_counts counts;
    ARRAY(struct volume) collectives;          /* by routine */
    struct time_by_key costs[COST_CATEGORIES]; /* all but COST_NOISE are filled by the replay */
    /* The main threads' bursts by (parallel region or 0, label), in a run with threads. */
    struct time_by_key region_work;
    struct device_evidence devices;
};

/* The label evidence->labels gives all of the rank's work. */
static inline struct rank_work *work_in(const struct evidence *evidence, size_t rank, size_t label)
{
    return &evidence->work[rank * (evidence->labels + 1) + label];
}

/* Whether the rank counts when that pool is evened out. */
static inline bool runs_in(const struct replay_context *context, size_t rank, size_t label)
{
    return label && label < context->traits.labels
               ? phases_share(context->run->phases, rank, label)->bursts > 0
               : rank_is_present(context->trace, rank);
}

static inline double evidence_total_ns(const struct evidence *evidence, enum cost_category category)
{
    return time_by_key_total_ns(&evidence->costs[category]);
}

/* The walk. It fills the code profile too. Call evidence_free even if it fails. */
bool evidence_gather(const struct replay_context *context, struct evidence *evidence,
                     struct code_profile *code, struct error *error);
void evidence_free(struct evidence *evidence);

#endif
