/* What the functions of kinds.def work with. A candidate is a finding whose saving is not known
 * yet. */
#ifndef ANALYZER_FINDINGS_CANDIDATES_H
#define ANALYZER_FINDINGS_CANDIDATES_H

#include "analyzer/findings/scenario.h"
#include "analyzer/findings/slow_cores.h"

struct diagnosis;

/* What a saving is counted from. In the baseline, noise and late exits are already taken out, so
 * that they are not blamed on the program as well. The candidate gets those changes too. */
enum saving_from { FROM_BASELINE, FROM_RECORDED };

struct candidate {
    struct finding finding; /* without its saving, until the replay is done */
    struct scenario scenario;
    enum saving_from from;
    double most_saving_s;
    bool replaces;    /* the findings about the same `subject`, if it is notable itself */
    bool shows_waits; /* COST_WAITS is to be that of its scenario; for one candidate at most */
    /* NULL, or completes the finding after the replay, when the evidence has all its costs. False
     * if there is no finding after all. */
    bool (*conclude)(const struct diagnosis *diagnosis, struct candidate *candidate);
    struct prediction prediction;
};

/* How the run shared its cores. */
struct disturbance {
    size_t threads, cores; /* these and `are_bound` are those of struct core_sharing */
    size_t worst_rank;     /* that was preempted longest, */
    double preempted_ns;   /* for this long in the window, */
    double in_calls_ns;    /* and this much of it in MPI; NAN if the trace does not tell */
    bool is_busy;          /* so long that other processes must have been running */
    bool are_bound;
};

static inline bool shares_cores(const struct disturbance *disturbance)
{
    return disturbance->threads || disturbance->is_busy;
}

struct diagnosis {
    const struct run *run;
    const struct replay_context *context; /* these four are for kinds of ONE_RUN */
    struct evidence *evidence;
    struct scenario baseline;
    struct disturbance disturbance;
    const struct series *series;     /* for those of SERIES */
    const struct finding_kind *kind; /* whose function is being called */
    ARRAY(struct candidate) candidates;
    struct scenario balanced; /* the baseline, with all imbalance removed that was proposed */
    struct prediction baseline_prediction; /* for `conclude` */
    struct core_paces paces;               /* for kinds of ONE_RUN */
    double chain_shares[MAX_PHASES + 1];   /* of each pool's excess: see chain_work.h */
};

/* Valid until the next is added. */
struct candidate *candidate_add(struct diagnosis *diagnosis, struct scenario scenario,
                                enum saving_from from);

static inline double notable_ns(const struct diagnosis *diagnosis)
{
    return NOTABLE_SHARE * 1e9 * diagnosis->run->values[METRIC_REPLAYED];
}

/* What the table's load balance loses: the most work of a rank less the average. */
static inline double table_imbalance_s(const struct run *run)
{
    const double *values = run->values;
    return values[METRIC_REPLAYED] * values[METRIC_COMMUNICATION] *
           (1 - values[METRIC_LOAD_BALANCE]);
}

#define FINDING(key, title, factor, ground, basis, function)                                       \
    void function(struct diagnosis *diagnosis);
#include "analyzer/findings/kinds.def"

/* measurement.c */
struct disturbance disturbance_of(const struct replay_context *context,
                                  const struct evidence *evidence);

/* What the table loses to dependencies: the ideal runtime, without file I/O, less the most work of
 * a rank. */
static inline double table_serialization_s(const struct run *run)
{
    const double *values = run->values;
    double ideal_s = values[METRIC_REPLAYED] * values[METRIC_TRANSFER];
    return ideal_s * (fmin(values[METRIC_FILE_IO], 1) - values[METRIC_SERIALIZATION]);
}

#endif
