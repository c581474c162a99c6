/* Finds the routine, call site or counter that a Paraver event stands for, and gives its id in
 * scan->trace. Each is named from the .pcf file and added when it first occurs. */
#ifndef FORMATS_PARAVER_EVENT_IDS_H
#define FORMATS_PARAVER_EVENT_IDS_H

#include "formats/paraver/scan.h"

/* For the types of MPI calls, and those for which paraver_type_is_region holds. */
uint32_t routine_of_event(struct scan *scan, uint64_t type, uint64_t value);

/* Takes the values of a TYPE_CALLER event and of its TYPE_CALLER_LINE event, or 0 for that. */

/* The site of a call or of a sample, from the values of its events at each level. A function that
 * is 0 stands for a level that the line lacks. */
struct frame_events {
    uint64_t function, line;
};

uint32_t site_of_events(struct scan *scan, const struct frame_events *levels, size_t count,
                        bool is_sample);

/* MAX_COUNTERS if the trace has no room for another counter. */
uint32_t counter_of_event(struct scan *scan, uint64_t type);

#endif
