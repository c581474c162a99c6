/* Replays a run with the changes that `simulate` is asked for. */
#ifndef ANALYZER_STUDY_SIMULATION_H
#define ANALYZER_STUDY_SIMULATION_H

#include "analyzer/results/phases.h"
#include "analyzer/results/simulation.h"

/* Whether it names a phase. */
bool simulation_needs_phases(const struct simulation_request *request);

/* The caller frees result->shares in any case. */
bool simulation_run(struct trace *trace, const struct focus *focus, const struct phases *phases,
                    const struct simulation_request *request, struct simulation_result *result,
                    struct error *error);

#endif
