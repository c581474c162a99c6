/* Estimates the error of each rank's clock, as an offset and a drift, from the fact that no message
 * or collective can end before its other side began. */
#ifndef SIMULATOR_MATCHING_CLOCK_FIT_H
#define SIMULATOR_MATCHING_CLOCK_FIT_H

#include "formats/model/trace.h"

/* A rank's time t, counted from the trace's start, becomes t + offset_ns + drift * t. */
struct clock_line {
    double offset_ns, drift;
};

/* Fills a line for every rank. The lowest rank of each connected set keeps its clock. */
bool clock_fit(const struct trace *trace, struct clock_line *lines, struct error *error);

#endif
