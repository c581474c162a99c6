/* Opens and reads hardware counters through PAPI, which is loaded only if there are any to
 * count. */
#ifndef TRACER_COUNTERS_PAPI_EVENTS_H
#define TRACER_COUNTERS_PAPI_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts counting for the calling thread, and gives the number of events. `list` has PAPI events or
 * the name of a set in a formula file; NULL means instructions and cycles. It names the events in
 * the journal, and warns once of those that cannot be counted. */
size_t papi_events_open(const char *list, size_t most, int *event_set);

/* The events that the first call opened, for another thread. */
bool papi_events_open_again(int *event_set);
void papi_events_close(int event_set);

bool papi_events_read(int event_set, uint64_t *values);

#endif
