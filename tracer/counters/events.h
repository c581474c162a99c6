/* Decides which hardware events are counted and how, so that they fit the processor. */
#ifndef TRACER_COUNTERS_EVENTS_H
#define TRACER_COUNTERS_EVENTS_H

#include "tracer/counters/kernel_events.h"
#include "tracer/counters/papi_events.h"

/* What one thread counts. */
struct event_set {
    struct papi_events papi;
    struct kernel_events kernel;
};

/* Starts counting for the calling thread, and gives the number of values, at most `most`. `wanted`
 * has PAPI events or the name of a set in a formula file; NULL means instructions and cycles. It
 * names the values in the journal, and warns once of what was wanted and cannot be counted. */
size_t events_open(const char *wanted, size_t most, struct event_set *set);

/* The events that the first call opened, for another thread. */
bool events_open_again(struct event_set *set);
void events_close(struct event_set *set);

bool events_read(struct event_set *set, uint64_t *values);

#endif
