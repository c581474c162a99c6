/* Samples energy and memory into the journal. One thread at a time calls these. */
#ifndef TRACER_NODE_SENSORS_H
#define TRACER_NODE_SENSORS_H

#include "formats/model/track.h"
#include "tracer/core/clock.h"
#include "tracer/core/recorder.h"

/* For the parts of the sampler. A track's number is JOURNAL_NONE if the journal takes no more. */
uint32_t sensors_add_track(enum track_kind kind, const char *name);
void sensors_put(uint32_t track, uint64_t value);

/* The start of a small file, without its newline. False if it cannot be read. */
bool sensors_read_file(const char *path, char *text, size_t size);

void energy_find_sensors(void);

/* A counter may wrap within a minute, so it is read more often than it is kept. */
void energy_read(bool keeps);

void memory_sample_resident(void);

/* The first call only clears the marks of the pages. */
void memory_sample_working_set(void);

#endif
