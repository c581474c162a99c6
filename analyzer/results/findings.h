/* What is wrong with a run, in words, and what a fix would save. See doc/findings.md. */
#ifndef ANALYZER_RESULTS_FINDINGS_H
#define ANALYZER_RESULTS_FINDINGS_H

#include "analyzer/results/code_tree.h"
#include "analyzer/results/run.h"

/* A saving below this share of the runtime is not worth a finding. */
#define NOTABLE_SHARE 0.03

/* What a finding's evidence is, which decides whether a busy machine spoils it. */
enum finding_ground {
    ON_MACHINE, /* the disturbance itself */
    ON_WORK,    /* the lengths of bursts, from which preemption can be taken out */
    ON_WAITING, /* the lengths of calls and waits, from which it cannot */
};

/* A row of analyzer/findings/kinds.def. */
struct finding_kind {
    const char *key; /* in JSON */
    const char *title;
    const char *section; /* of the report, where its evidence is */
    enum finding_ground ground;
};

struct finding {
    const struct finding_kind *kind;
    double saving_s;
    uint32_t label;    /* of the phase that has most of it, or 0 */
    bool always_shown; /* however little it saves, as it puts all metrics in doubt */
    bool comes_first;
    size_t first_rank, rank_count; /* those that it blames, in findings.ranks */
    char subject[64];              /* the MPI call that it is about, if any */
    char function[256];            /* to change; empty if the trace tells of none */
    char message[2560], location[1024];
};

/* The ways in which the time of a function is summed. All but the first weigh it by how much its
 * phase exceeds an average, and so give about 0 for a function that always takes as long. */
enum contrast {
    PLAIN_TIME,
    ACROSS_RANKS, /* the rank's time in the phase, over that of all ranks */
    WITHIN_TEAM,  /* the thread's time, over that of its team */
    OVER_TIME,    /* the burst's length, over those on the same thread */
    CONTRASTS
};

/* Of a node of the code tree within one phase, with all that it calls. */
struct code_use {
    uint32_t label, node;
    double sums[CONTRASTS], variances[CONTRASTS];
};

/* Where each phase runs, without the time in which it was preempted. */
struct code_profile {
    struct code_tree tree;
    ARRAY(struct code_use) uses;
    struct map index; /* from (label, node) to a use + 1 */
    bool is_guessed;  /* from the places of bursts, as the trace has neither samples nor regions */
};

/* The time that one collective routine takes after all members have arrived. */
struct collective_use {
    char name[64], location[1024], brief_location[1024], function[256];
    double share, average_bytes;
};

struct findings {
    struct finding *items; /* by falling saving, after any that comes first */
    size_t count, capacity;
    id_array ranks;
    bool has_jitter;     /* bursts vary enough to cost time, but no more than a machine explains */
    char slow_core[320]; /* the note about an imbalance that a slow core explains, or empty */
    bool is_disturbed;   /* ranks shared their cores, so much that this explains the loss */

    /* These are kept to be compared with those of larger runs. */
    ARRAY(struct collective_use) collectives;
    struct code_profile code;
};

static inline void findings_clear(struct findings *findings)
{
    code_tree_free(&findings->code.tree);
    ARRAY_FREE(&findings->code.uses);
    map_free(&findings->code.index);
    ARRAY_FREE(&findings->collectives);
    ARRAY_FREE(&findings->ranks);
    ARRAY_FREE(findings);
}

#endif
