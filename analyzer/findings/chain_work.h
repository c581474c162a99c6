/* In a chain, the first rank works before its send and the last after its receive. The same
 * function then lies in different phases on different ranks, and each phase looks uneven. */
#ifndef ANALYZER_FINDINGS_CHAIN_WORK_H
#define ANALYZER_FINDINGS_CHAIN_WORK_H

#include "analyzer/findings/candidates.h"

/* Whether that is why the rank `heavy` runs the node in the pools, which are bits, and `light` does
 * not. */
bool is_work_of_chain(const struct diagnosis *diagnosis, uint32_t pools, uint32_t node,
                      size_t heavy, size_t light);

#endif
