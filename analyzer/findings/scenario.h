/* A scenario is a fix, expressed as changes to the lengths of bursts and calls in a replay. */
#ifndef ANALYZER_FINDINGS_SCENARIO_H
#define ANALYZER_FINDINGS_SCENARIO_H

#include "analyzer/findings/evidence.h"

/* What recording adds to a call, at the least; see doc/performance.md. */
#define RECORDED_CALL_NS 50

enum scenario_change {
    CHANGE_NOISE = 1,            /* a preempted burst takes only its CPU time */
    CHANGE_LATE_EXITS = 2,       /* a collective takes at most what a slow network explains */
    CHANGE_OVERSUBSCRIPTION = 4, /* the same for every call that communicates */
    CHANGE_SMALL = 8,            /* small messages take a tenth of the time */
    CHANGE_LARGE = 16,           /* large messages take half the time */
    CHANGE_COLLECTIVES = 32,     /* collectives take half the time */
    CHANGE_IO = 64,              /* file calls take no time */
    CHANGE_RECORDER = 128,       /* recording takes no time */
    CHANGE_IMBALANCE = 256,      /* no rank computes longer than the average */
    CHANGE_TEAM = 512,           /* main threads take `factor` of their time in `region` */
    CHANGE_LAUNCHES = 1024,      /* launching work on a device costs a tenth */
    CHANGE_COPIES = 2048,        /* a device moves data in no time */
    CHANGE_DEVICES = 4096,       /* all devices compute equally long */
    CHANGE_DEVICE_WAITS = 8192,  /* their collectives do not wait, which the replay cannot follow */
};

#define CHANGES_OF_DEVICES (CHANGE_LAUNCHES | CHANGE_COPIES | CHANGE_DEVICES | CHANGE_DEVICE_WAITS)

struct scenario {
    unsigned changes;
    uint32_t routine; /* a collective that takes `factor` of its time, or 0 */
    double factor;
    place_id region;                /* a parallel region, or 0 for the serial code */
    double evened[MAX_PHASES + 1];  /* how much of each pool's imbalance goes, from 0 to 1 */
    double removed[MAX_PHASES + 1]; /* how much of each phase's time goes */
    uint32_t steadied; /* a bit for each phase whose bursts all take their rank's average */
    uint32_t idle_fix; /* which of struct idle_shares applies, from 1; or 0 */
};

static inline bool scenario_equals(const struct scenario *a, const struct scenario *b)
{
    bool equals = a->changes == b->changes && a->routine == b->routine && a->factor == b->factor &&
                  a->region == b->region && a->steadied == b->steadied &&
                  a->idle_fix == b->idle_fix;
    for (size_t label = 0; label <= MAX_PHASES; label++)
        equals &= a->evened[label] == b->evened[label] && a->removed[label] == b->removed[label];
    return equals;
}

/* The scenarios of one replay, one in each lane. */
struct scenario_set {
    struct scenario items[MOST_LANES];
    size_t count;
    bool has_baseline;   /* in lane 0; the replay then adds up the evidence's costs */
    size_t watched_lane; /* whose waits it adds up as COST_WAITS, or NO_ID */
};

/* Replays them, and the tasks of `others` along with them. Fills a prediction for each. `evidence`
 * may be NULL unless they even out work or want its costs. Nothing is filled if it overflows. */
bool scenarios_replay(const struct replay_context *context, struct evidence *evidence,
                      const struct scenario_set *scenarios, const struct replay_pass *others,
                      struct prediction predictions[MOST_LANES], struct replay_report *report,
                      struct error *error);

#endif
