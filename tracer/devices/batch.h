/* Gathers the work that the back ends report, and appends it to the journal in batches. interface.h
 * describes the first four functions. */
#ifndef TRACER_DEVICES_BATCH_H
#define TRACER_DEVICES_BATCH_H

#include "tracer/devices/interface.h"

uint32_t batch_add_stream(const struct stream_description *stream);
uint32_t batch_add_name(const char *name);
void batch_add_work(const struct finished_work *work);
void batch_lose_work(uint64_t count);

/* Appends what has been gathered. */
void batch_write(void);

/* For a signal handler. False if that would need a lock which the interrupted code may hold. */
bool batch_can_be_written(void);

#endif
