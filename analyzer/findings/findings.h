/* What is wrong with a run, in words, and what a fix would save. doc/findings.md lists the kinds.
 */
#ifndef ANALYZER_FINDINGS_FINDINGS_H
#define ANALYZER_FINDINGS_FINDINGS_H

#include "analyzer/phases/phases.h"
#include "analyzer/results/metrics.h"

/* A saving below this share of the runtime is not worth a finding. */
#define NOTABLE_SHARE 0.03

struct finding {
    const char *kind;
    double saving_s;
    uint32_t label;    /* of a phase, whose number the message then lacks at its start; or 0 */
    bool always_shown; /* it puts the other metrics in doubt */
    char subject[64];  /* the call that it is about, if any */
    char message[2560], location[1024];
};

/* One collective routine, after all members have arrived. */
struct collective_use {
    char name[64], location[1024];
    double share, average_bytes;
};

struct findings {
    struct finding *items; /* by falling saving, once findings_rank has run */
    size_t count, capacity;
    ARRAY(struct collective_use) collectives; /* for comparing runs */
    bool crowded;
};

/* Those of one run. It has its phases, and zeroed findings. */
bool findings_diagnose(const struct trace *trace, struct run *run, uint64_t eager_limit_bytes,
                       struct error *error);

/* Whether comparing with the other runs gives the run anything that needs its trace again. */
bool findings_have_trends(const struct series *series, size_t run);
bool findings_add_trends(const struct trace *trace, struct series *series, size_t run,
                         uint64_t eager_limit_bytes, struct error *error);

/* Keeps it if it is notable. False when memory runs out. */
bool findings_offer(struct run *run, const struct finding *finding);

/* Sorts them and keeps the first `most`. */
void findings_rank(struct findings *findings, size_t most);
void findings_free(struct findings *findings);

#endif
