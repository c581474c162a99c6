/* A thread's stack of named ranges, for the interfaces in which an end does not repeat the name.
 * Each `owner` pops only what it has pushed. */
#ifndef TRACER_DEVICES_BACK_ENDS_RANGES_H
#define TRACER_DEVICES_BACK_ENDS_RANGES_H

#include "tracer/devices/back_ends/host.h"

/* Both give how many of the owner's ranges lie around that one, or -1 if there is none to pop. */
int ranges_push(const void *owner, const char *name);
int ranges_pop(const void *owner);

#endif
