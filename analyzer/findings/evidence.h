/* The first replay of a diagnosis. It runs the baseline, which is the run without the machine's
 * disturbances, and adds up where the time goes. Findings cite those sums. */
#ifndef ANALYZER_FINDINGS_EVIDENCE_H
#define ANALYZER_FINDINGS_EVIDENCE_H

#include "analyzer/findings/scenario.h"

/* Where time is lost. Unless noted, it is summed by the place of the call. */
enum cost_category {
    COST_NOISE, /* time off the core, by the places around the burst */
    COST_WAITS, /* by place, and whether the call is a collective */
    COST_LATE_EXITS,
    COST_SMALL, /* messages */
    COST_LARGE,
    COST_COLLECTIVES,
    COST_IO,
    COST_CATEGORIES
};

struct routine_tally {
    double count, bytes, own_ns;
    place_id place; /* where most of that time is */
};

enum { LARGE, SMALL };

struct evidence {
    const struct replay_context *context;
    struct scenario baseline;
    struct prediction baseline_prediction;
    struct time_by_key costs[COST_CATEGORIES];
    double total_ns[COST_CATEGORIES];
    struct {
        double count, bytes, time_ns;
    } sends[2];                              /* LARGE and SMALL */
    ARRAY(struct routine_tally) collectives; /* by routine */
    double calls;
};

/* Also fills context->work_ns. Call evidence_free even if it fails; that frees both. */
bool evidence_gather(struct replay_context *context, unsigned baseline_changes,
                     struct evidence *evidence, struct error *error);
void evidence_free(struct evidence *evidence);

#endif
