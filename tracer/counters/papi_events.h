/* Counts events by their names through PAPI, which is loaded only if there are any to count. */
#ifndef TRACER_COUNTERS_PAPI_EVENTS_H
#define TRACER_COUNTERS_PAPI_EVENTS_H

#include "tracer/counters/event_lists.h"

struct papi_events {
    size_t count;
    int event_set;
};

/* Where this fails, PAPI knows no event and opens none. */
void papi_load(void);

bool papi_knows(const char *name);

/* Starts all those of the list that are THROUGH_PAPI, or none, for the calling thread. */
bool papi_events_open(struct papi_events *events, const struct event_list *list,
                      struct error *error);
void papi_events_close(struct papi_events *events);

bool papi_events_read(const struct papi_events *events, uint64_t *values);

/* The calling thread will count no more. */
void papi_forget_thread(void);

#endif
