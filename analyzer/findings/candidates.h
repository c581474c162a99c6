/* What the functions of kinds.def work with. A candidate is a finding whose saving is not known
 * yet. */
#ifndef ANALYZER_FINDINGS_CANDIDATES_H
#define ANALYZER_FINDINGS_CANDIDATES_H

#include "analyzer/findings/evidence.h"

struct diagnosis;

struct candidate {
    struct finding finding; /* without its saving, until the replay is done */
    struct scenario scenario;
    int64_t before_ns; /* the runtime that the scenario's is compared with */
    double most_saving_s;
    bool replaces; /* the findings about the same `subject`, if it is notable itself */
    /* NULL, or completes the finding after the replay, which then also collects `waits`. */
    void (*conclude)(const struct diagnosis *diagnosis, struct finding *finding,
                     const struct prediction *prediction, const struct time_by_key *waits);
    struct prediction prediction;
    struct time_by_key waits;
};

struct diagnosis {
    const struct run *run;
    const struct replay_context *context; /* these two are for kinds of ONE_RUN */
    const struct evidence *evidence;
    const struct series *series;     /* for those of SERIES */
    const struct finding_kind *kind; /* whose function is being called */
    ARRAY(struct candidate) candidates;
    struct scenario balanced; /* the baseline, with all imbalance removed that was proposed */
};

/* What a saving is counted from. In the baseline, noise and late exits are already taken out, so
 * that they are not blamed on the program as well. The candidate gets those changes too. */
enum saving_from { FROM_BASELINE, FROM_RECORDED };

/* Valid until the next is added. */
struct candidate *candidate_add(struct diagnosis *diagnosis, struct scenario scenario,
                                enum saving_from from);

/* Adds it to the run's findings if it is notable. */
void finding_offer(const struct run *run, const struct finding *finding);

static inline double notable_ns(const struct diagnosis *diagnosis)
{
    return NOTABLE_SHARE * 1e9 * diagnosis->run->values[METRIC_REPLAYED];
}

#define FINDING(key, title, section, basis, function) void function(struct diagnosis *diagnosis);
#include "analyzer/findings/kinds.def"

/* Whether a node ran more threads than it had cores. If so, gives both for the node with most
 * threads. */
bool find_oversubscription(const struct trace *trace, size_t *threads, size_t *cores);

#endif
