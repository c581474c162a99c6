/* Records the host's side of the back ends as regions: the calls of a runtime, and the ranges that
 * a program names. interface.h describes these functions. */
#ifndef TRACER_DEVICES_CALLS_H
#define TRACER_DEVICES_CALLS_H

#include "tracer/devices/interface.h"

struct launch calls_begin(struct runtime_function *function);
void calls_end(void);

/* Whether the calling thread is between those two. */
bool calls_is_in_runtime(void);

uint32_t calls_begin_region(const char *name);
void calls_end_region(uint32_t region);

#endif
