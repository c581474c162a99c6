/* What is wrong with a run, in words, and what a fix would save. See doc/findings.md. */
#ifndef ANALYZER_RESULTS_FINDINGS_H
#define ANALYZER_RESULTS_FINDINGS_H

#include "analyzer/results/run.h"

/* A saving below this share of the runtime is not worth a finding. */
#define NOTABLE_SHARE 0.03

/* A row of analyzer/findings/kinds.def. */
struct finding_kind {
    const char *key; /* in JSON */
    const char *title;
    const char *section; /* of the report, where its evidence is */
};

struct finding {
    const struct finding_kind *kind;
    double saving_s;
    uint32_t label;    /* of a phase, or 0. With one, the message continues "Phase N ". */
    bool always_shown; /* however little it saves, as it puts all metrics in doubt */
    char subject[64];  /* the MPI call that it is about, if any */
    char message[2560], location[1024];
};

/* The time that one collective routine takes after all members have arrived. */
struct collective_use {
    char name[64], location[1024];
    double share, average_bytes;
};

struct findings {
    struct finding *items; /* by falling saving */
    size_t count, capacity;
    ARRAY(struct collective_use) collectives; /* kept to be compared with those of larger runs */
    bool oversubscribed;                      /* a node ran more threads than it had cores */
};

#endif
