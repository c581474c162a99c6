/* Extrae's events for CUDA, HIP and OpenCL. It writes a device's stream as one more thread of the
 * task, so the first pass also notes what shows a thread to be a stream. */
#ifndef FORMATS_PARAVER_DEVICE_EVENTS_H
#define FORMATS_PARAVER_DEVICE_EVENTS_H

#include "formats/paraver/scan.h"

enum device_event {
    DEVICE_EVENT_NONE,
    DEVICE_EVENT_CALL,        /* of the host. Older releases repeat it on the stream */
    DEVICE_EVENT_COMMAND,     /* on a stream: a copy, or any command of an OpenCL queue */
    DEVICE_EVENT_KERNEL,      /* on a stream: a kernel runs */
    DEVICE_EVENT_KERNEL_NAME, /* at a kernel's launch, or when it runs */
    DEVICE_EVENT_BYTES,
};

/* For a type of which paraver_type_is_of_devices holds. Its number differs between releases, so its
 * label decides if it has one. */
enum device_event device_event_of(const struct labels *labels, uint64_t type);

/* The routine in scan->trace that a value of a call, a command or a kernel stands for. */
uint32_t routine_of_device_event(struct scan *scan, enum device_event event, uint64_t type,
                                 uint64_t value);

/* Updates the marks of the event's thread. */
void device_event_note(struct scan *scan, size_t stream, enum device_event event, uint64_t type,
                       int64_t time_ns);

/* Whether the thread has a stream's name in the .row file, or a stream's events. */
bool thread_is_device_stream(const struct scan *scan, size_t stream);

#endif
