/* What is wrong with a run, in words, and what a fix would save. See doc/findings.md. */
#ifndef ANALYZER_RESULTS_FINDINGS_H
#define ANALYZER_RESULTS_FINDINGS_H

#include "analyzer/results/code_tree.h"
#include "analyzer/results/run.h"
#include "simulator/replay/burst.h"

/* A saving below this share of the runtime is not worth a finding. */
#define NOTABLE_SHARE 0.03

/* How a finding or a note about the measurement begins. */
#define IN_DOUBT "The metrics are in doubt"
#define MACHINE_WAS_BUSY IN_DOUBT ", as the machine was busy"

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
    enum metric factor; /* that the fault lowers; METRIC_NONE for one of the machine */
    enum finding_ground ground;
};

/* What a finding's timeline shows one instance of. */
struct finding_subject {
    enum {
        SUBJECT_NONE,
        SUBJECT_CALL,   /* at the place */
        SUBJECT_BURST,  /* that ends there, from the last place on */
        SUBJECT_REGION, /* that begins there */
        SUBJECT_PHASE,  /* a burst with the label */
        SUBJECT_WORK,   /* a kernel or copy: `label` is its name, `place` its site or 0 */
    } kind;
    uint32_t label;
    place_id place;
    int64_t longest_ns; /* a longer instance is not of this fault alone; 0 for no limit */
    size_t repeats;     /* if the fault shows only over several instances: how many */
};

/* The table or plot of the run that bears a finding out. */
enum exhibit_table {
    SHOWS_NO_TABLE,
    SHOWS_SMALL_MESSAGES,
    SHOWS_LARGE_MESSAGES,
    SHOWS_FILES,
    SHOWS_PHASE_BY_RUN,
    SHOWS_FUNCTION_BY_RUN
};

#define SMALL_MESSAGE_BYTES 4096

/* What a report shows to prove a finding. */
struct exhibit {
    struct exhibit_value {
        char label[200], text[48]; /* the second is as the message has it */
    } values[8];
    size_t value_count;
    const char *note;          /* under those; may be NULL */
    const char *by_rank_label; /* NULL if it has no value for each rank */
    enum unit by_rank_unit;
    size_t first_by_rank; /* in findings.by_rank */
    enum exhibit_table table;
    struct finding_subject subject;
    double own_s; /* what the subject takes on an average rank; 0 if that says nothing */

    /* The timeline fills these: one instance, some time around it, and its row. */
    struct interval instance, view;
    uint32_t row;
};

struct finding {
    const struct finding_kind *kind;
    enum metric factor; /* in which the table shows it */
    double saving_s;
    uint32_t label;    /* of the phase that has most of it, or 0 */
    bool always_shown; /* however little it saves, as it puts all metrics in doubt */
    bool comes_first;
    size_t first_rank, rank_count; /* those that it blames, in findings.ranks */
    char subject[64];              /* the MPI call that it is about, if any */
    char function[256];            /* to change; empty if the trace tells of none */
    char message[2560], location[1024];
    struct exhibit exhibit;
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
    ARRAY(float) by_rank; /* for each exhibit that has them, the values of all ranks */
    bool has_more;        /* than are kept */
    bool has_jitter;      /* bursts vary enough to cost time, but no more than a machine explains */
    char slow_core[320];  /* the note about an imbalance that a slow core explains, or empty */
    bool is_disturbed;    /* ranks shared their cores, so much that this explains the loss */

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
    ARRAY_FREE(&findings->by_rank);
    ARRAY_FREE(findings);
}

#endif
