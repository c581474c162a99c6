/* A trial is a finding that waits for its replay. The proposals look at the evidence, and add one
 * for each fault that could be notable. */
#ifndef ANALYZER_FINDINGS_CANDIDATES_H
#define ANALYZER_FINDINGS_CANDIDATES_H

#include "analyzer/findings/evidence.h"

#include <math.h>

struct trial {
    struct finding finding;
    struct remedy remedy;
    bool from_recorded; /* the saving is on the run as it was, not on the calm one */
    double most_saving_s;
    struct prediction prediction;
};

struct trials {
    const struct patient *patient;
    const struct evidence *evidence;
    struct trial items[16];
    size_t count;
    struct remedy balanced; /* the baseline with all imbalance removed that was found */
};

static inline struct trial *trials_add(struct trials *trials, const char *kind, unsigned cures,
                                       bool from_recorded)
{
    struct trial *trial = &trials->items[trials->count++];
    *trial = (struct trial){.finding.kind = kind,
                            .remedy.cures =
                                cures | (from_recorded ? 0 : trials->evidence->baseline.cures),
                            .from_recorded = from_recorded,
                            .most_saving_s = INFINITY};
    return trial;
}

static inline double trials_notable_ns(const struct trials *trials)
{
    return NOTABLE_SHARE * 1e9 * trials->patient->run->values[METRIC_REPLAYED];
}

void propose_imbalance(struct trials *trials);
void propose_communication(struct trials *trials);
void propose_disturbances(struct trials *trials);
void propose_threads(struct trials *trials);

/* The most threads and the fewest cores of a node on which the first outnumber the second. */
bool find_crowding(const struct trace *trace, size_t *threads, size_t *cores);

#endif
