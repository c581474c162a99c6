/* Counting with PAPI, which is loaded only when there is something to count. */
#ifndef TRACER_COUNTERS_PAPI_EVENTS_H
#define TRACER_COUNTERS_PAPI_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts the events of the list, or of the set that it names, or by default instructions and
 * cycles, for the calling thread. Names them in the journal, warns once of those that cannot be
 * had, and gives their number. */
size_t papi_events_open(const char *list, size_t most, int *event_set);

/* The events that the first call opened, for another thread. */
bool papi_events_open_again(int *event_set);
void papi_events_close(int event_set);

bool papi_events_read(int event_set, uint64_t *values);

#endif
