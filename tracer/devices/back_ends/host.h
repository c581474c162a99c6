/* What all back ends share: the way to the recorder. */
#ifndef TRACER_DEVICES_BACK_ENDS_HOST_H
#define TRACER_DEVICES_BACK_ENDS_HOST_H

#include "tracer/devices/interface.h"

/* For the functions that a runtime looks up in its tool. */
#define ENTRY_POINT __attribute__((visibility("default")))

/* NULL in a process that has inherited the runtimes' variables but not the recorder, and under
 * --no-devices. Every entry point then leaves its runtime as it is. */
extern const struct device_host *host;

#endif
