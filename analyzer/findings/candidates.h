/* What the functions of kinds.def work with. A candidate is a finding whose saving is not known
 * yet. */
#ifndef ANALYZER_FINDINGS_CANDIDATES_H
#define ANALYZER_FINDINGS_CANDIDATES_H

#include "analyzer/findings/scenario.h"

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

struct diagnosis {
    const struct run *run;
    const struct replay_context *context; /* these three are for kinds of ONE_RUN */
    struct evidence *evidence;
    struct scenario baseline;
    const struct series *series;     /* for those of SERIES */
    const struct finding_kind *kind; /* whose function is being called */
    ARRAY(struct candidate) candidates;
    struct scenario balanced; /* the baseline, with all imbalance removed that was proposed */
};

/* Valid until the next is added. */
struct candidate *candidate_add(struct diagnosis *diagnosis, struct scenario scenario,
                                enum saving_from from);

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
