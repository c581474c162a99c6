/* Writes the .pcf and .row files, which name the events, nodes and streams that the .prv file
 * numbers. */
#ifndef FORMATS_PARAVER_PCF_AND_ROW_H
#define FORMATS_PARAVER_PCF_AND_ROW_H

#include "common/staging.h"
#include "formats/model/trace.h"

/* The event types and values under which a trace's counters and calls are written. */
uint64_t paraver_counter_type(const struct trace *trace, size_t counter);
uint64_t paraver_routine_type(const struct trace *trace, uint32_t routine);
uint64_t paraver_routine_value(const struct trace *trace, uint32_t routine);

/* Numbers the nodes from 1, in the order of their first ranks, and gives their count. The numbers
 * go in `node_of_text`, a zeroed array indexed by the id of the node's name in trace->texts. */
uint32_t paraver_number_nodes(const struct trace *trace, uint32_t *node_of_text);

/* Writes the .pcf and the .row, then moves them and the staged .prv `name` to their destination.
 * For `work_names` see stream_lines.h. */
bool paraver_publish(const struct trace *trace, const uint8_t *work_names,
                     const struct staging *staging, const char *name, struct error *error);

/* How many frames of a call or a sample are written for Paraver to show. The extensions have all.
 */
enum { WRITTEN_LEVELS = 16 };

#endif
