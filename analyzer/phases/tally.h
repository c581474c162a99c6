/* Walks the bursts again once their cells have labels, and adds up what each label has. */
#ifndef ANALYZER_PHASES_TALLY_H
#define ANALYZER_PHASES_TALLY_H

#include "analyzer/phases/density.h"
#include "analyzer/phases/open_regions.h"

struct label_totals {
    uint64_t bursts, counted_bursts;
    int64_t time_ns, first_ns;
    uint64_t counters[MAX_COUNTERS];
    /* How often it comes after each label, where 0 is the thread's start: over all threads, and at
     * most on one. */
    uint64_t follows[MAX_LABELS + 1], follows_most[MAX_LABELS + 1];
};

struct tally {
    size_t labels; /* with label 0, for bursts in no cluster */
    struct label_totals totals[MAX_LABELS + 1];
    struct thread_share *shares; /* of label L on thread T at T * labels + L */
    struct map samples;          /* their count by (label, site) */
    struct map regions;          /* without samples: time by (label, innermost named region) */
};

/* The tally is zeroed before its first use. */
bool tally_take(const struct trace *trace, const struct focus *focus, const struct cells *cells,
                size_t labels, struct tally *tally, struct error *error);
void tally_clear(struct tally *tally);

#endif
