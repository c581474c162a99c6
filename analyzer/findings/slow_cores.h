/* Tells a slow core from more work, by the pace that the recorder measured (TRACK_CORE_PACE).
 * doc/findings.md gives the rules. */
#ifndef ANALYZER_FINDINGS_SLOW_CORES_H
#define ANALYZER_FINDINGS_SLOW_CORES_H

#include "analyzer/findings/evidence.h"

struct core_paces {
    bool are_known;
    bool matter;                  /* the program's times are seen to follow them */
    double means[MAX_PHASES + 1]; /* over the ranks, by pool */
};

struct core_paces core_paces_of(const struct replay_context *context,
                                const struct evidence *evidence);

/* How much longer than the average rank this one would take in the pools, which are bits, for its
 * core alone. The bit evidence->labels stands for all. */
double slow_core_ns(const struct core_paces *paces, const struct evidence *evidence, size_t rank,
                    uint32_t pools);

#endif
