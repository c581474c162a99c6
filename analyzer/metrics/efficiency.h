/* The metrics of one run that need no other run to compare with. */
#ifndef ANALYZER_METRICS_EFFICIENCY_H
#define ANALYZER_METRICS_EFFICIENCY_H

#include "analyzer/results/run.h"
#include "analyzer/window/window.h"
#include "simulator/replay/replay.h"

struct analysis_settings {
    struct window_request window;
    struct rules rules;
    bool finds_eager_limit; /* that of `rules` is then the most that it can be */
    bool skips_replay;
    /* With rules.checks: gets the replay's report. If that has a fault, the analysis fails. */
    struct replay_report *report;
};

/* The run must be fresh from run_init. The trace must have been through match_trace, unless the
 * settings have rules.checks. */
bool efficiency_analyze(const struct trace *trace, const struct analysis_settings *settings,
                        struct run *run, struct error *error);

/* per_iteration.c. Fills run->iterations. Past 2,000 iterations, neighbouring ones share an entry.
 */
bool per_iteration_measure(const struct trace *trace, const struct window *window, struct run *run,
                           struct error *error);

/* For a run with the default window: sets run->loop alone, and adds a line if set-up or tear-down
 * distort its metrics. */
bool per_iteration_advise(const struct trace *trace, struct run *run, struct names *advice,
                          struct error *error);

#endif
