/* What the fixes for devices change in a replay (scenario.h). */
#ifndef ANALYZER_FINDINGS_DEVICE_SCENARIO_H
#define ANALYZER_FINDINGS_DEVICE_SCENARIO_H

#include "analyzer/findings/scenario.h"

struct device_scenarios;

/* For the input of a replay. `evidence` may be NULL. */
void device_scenarios_put(byte_array *input, const struct device_evidence *evidence);

/* Takes that from the input. NULL if no scenario is about devices. */
struct device_scenarios *device_scenarios_new(const struct trace *trace, const void **input,
                                              const struct scenario_set *scenarios,
                                              const struct focus *focus, size_t threads);
void device_scenarios_free(struct device_scenarios *scenarios);

/* Call it for every step. Shortens the burst before the step, and says whether it did. The lengths
 * are set first unless `has_lengths`. */
bool device_scenarios_burst(struct device_scenarios *scenarios, uint32_t thread,
                            const struct cursor *cursor, const struct burst *burst,
                            bool has_lengths, lane_pair *lengths_ns);

struct work_changes device_scenarios_work(struct device_scenarios *scenarios);

#endif
