/* Rewrites a trace's times so that nothing ends before what it needed began. */
#ifndef SIMULATOR_MATCHING_CLOCK_REPAIR_H
#define SIMULATOR_MATCHING_CLOCK_REPAIR_H

#include "formats/model/trace.h"

struct clock_repair {
    double most_offset_ns, most_drift; /* of any rank's clock */
    uint64_t lengthened_calls;         /* that still ended too early after that */
    int64_t most_lengthening_ns;
};

bool clock_repair(struct trace *trace, struct clock_repair *repair, struct error *error);

/* clock_fit.c. A rank's time t since the trace's start becomes t + offset_ns + drift * t. */
struct clock_line {
    double offset_ns, drift;
};

/* Fills a line for every rank. The lowest rank of each connected set keeps its clock. */
bool clock_fit(const struct trace *trace, struct clock_line *lines, struct error *error);

#endif
