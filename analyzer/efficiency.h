/* The figures of one run that need no other run to compare with. */
#ifndef ANALYZER_EFFICIENCY_H
#define ANALYZER_EFFICIENCY_H

#include "analyzer/figures.h"
#include "analyzer/window.h"
#include "simulator/rules.h"

struct analysis_settings {
    struct window_request window;
    struct rules rules;
    bool skips_replay;
};

/* The run must be fresh from run_init. The figures hold only if linking has nothing to add to the
 * trace. */
bool efficiency_analyze(const struct trace *trace, const struct analysis_settings *settings,
                        struct run *run, struct error *error);

#endif
