/* Samples energy, memory, preemption and the core's pace into the journal, as tracks: series of
 * values over time. Only one thread at a time calls these. */
#ifndef TRACER_NODE_SENSORS_H
#define TRACER_NODE_SENSORS_H

#include "formats/model/track.h"
#include "tracer/core/clock.h"
#include "tracer/core/recorder.h"

/* A track's number is JOURNAL_NONE if the journal is full or has failed. */
uint32_t sensors_add_track(enum track_kind kind, const char *name);
void sensors_put(uint32_t track, uint64_t value);

/* The start of a small file, without its newline. False if it cannot be read. */
bool sensors_read_file(const char *path, char *text, size_t size);

void energy_find_sensors(void);

/* An energy counter may wrap within a minute, so it is read at each poll, but written to the
 * journal only if `keeps`. */
void energy_read(bool keeps);

void memory_sample_resident(void);

/* Samples the pages touched since the last call. The first only clears their referenced bits. */
void memory_sample_working_set(void);

#endif
