/* Counts events by their codes through perf_event_open, which needs neither PAPI nor a libpfm4 that
 * knows the processor. Like PAPI, it counts the calling thread in user mode. */
#ifndef TRACER_COUNTERS_KERNEL_EVENTS_H
#define TRACER_COUNTERS_KERNEL_EVENTS_H

#include "tracer/counters/event_lists.h"

/* An event in turns gives its count, and the times that formats/model/turn_names.h names. */
enum { VALUES_OF_TURNS = 3 };

struct kernel_events {
    size_t grouped, count; /* the first are one group, and the rest take turns */
    struct kernel_event {
        int fd;
        uint64_t id;
    } items[MAX_COUNTERS];
    uint64_t wanted_ns, counted_ns; /* of the group, at its last reading */
};

/* Asking takes microseconds, and starting PAPI in vain many milliseconds. */
bool kernel_has_counters(struct error *error);

/* Starts all those of the list that are not THROUGH_PAPI, or none. */
bool kernel_events_open(struct kernel_events *events, const struct event_list *list,
                        struct error *error);
void kernel_events_close(struct kernel_events *events);

/* Gives the values of the group, and then those of the turns. False if they cannot be trusted. */
bool kernel_events_read(struct kernel_events *events, uint64_t *values);

#endif
