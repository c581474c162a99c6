/* Lists the bursts of each phase, for the trace formats that show them. */
#ifndef ANALYZER_EXPORT_PHASE_BURSTS_H
#define ANALYZER_EXPORT_PHASE_BURSTS_H

#include "analyzer/results/phases.h"
#include "formats/model/interval_log.h"

/* Fills what struct derived describes, with the parts of the bursts that lie within the focus. */
bool phase_bursts_list(const struct phases *phases, const struct focus *focus,
                       struct interval_log *log, struct names *names, struct error *error);

#endif
