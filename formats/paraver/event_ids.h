/* Finds the routine, call site or counter that a Paraver event stands for, and gives its id in
 * scan->trace. Each is named from the .pcf file and added when it first occurs. */
#ifndef FORMATS_PARAVER_EVENT_IDS_H
#define FORMATS_PARAVER_EVENT_IDS_H

#include "formats/paraver/scan.h"

/* The name of a region for the label of a function or a kernel. */
void user_function_name(const char *label, char *name, size_t size);

/* For the types of MPI calls, and those for which paraver_type_is_region holds. */
uint32_t routine_of_event(struct scan *scan, uint64_t type, uint64_t value);

/* The site of a call or of a sample, from the values of its events at each level. A function that
 * is 0 stands for a level that the line lacks. */
struct frame_events {
    uint64_t function, line;
};

uint32_t site_of_events(struct scan *scan, const struct frame_events *levels, size_t count,
                        bool is_sample);

/* The events with which a POSIX or stdio call begins. Only an open has a name. */
struct file_events {
    uint64_t call, descriptor, bytes, name;
};

/* False for an event of another type. */
bool file_events_take(struct file_events *events, const struct labels *labels, uint64_t type,
                      uint64_t value);

uint32_t routine_of_file_events(struct scan *scan, const struct file_events *events);

/* Call it in the order of the lines, as it remembers which file the task opened as which
 * descriptor. */
uint32_t file_of_events(struct scan *scan, uint64_t task, const struct file_events *events);

/* MAX_COUNTERS if the trace has no room for another counter. */
uint32_t counter_of_event(struct scan *scan, uint64_t type);

#endif
