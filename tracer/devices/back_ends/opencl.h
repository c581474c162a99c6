/* The back end for OpenCL. It is a layer: libOpenCL passes every call through it, however the
 * program has come by that library. It turns profiling on for each queue, and keeps the event of
 * each command until it can read its times. The application sees neither. */
#ifndef TRACER_DEVICES_BACK_ENDS_OPENCL_H
#define TRACER_DEVICES_BACK_ENDS_OPENCL_H

#include "tracer/devices/back_ends/host.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <pthread.h>

/* The functions below this layer. */
extern cl_icd_dispatch next;

/* opencl_layer.c. A call that is under way. */
struct opencl_call {
    bool is_outermost; /* a callback may call the runtime from within a call */
    struct launch launch;
};

struct opencl_call opencl_begin(struct runtime_function *function);
void opencl_end(const struct opencl_call *call);

/* Declares `call`, and records it until the block is left. */
#define OPENCL_CALL(name, has_site)                                                                \
    static struct runtime_function function = {#name, has_site};                                   \
    struct opencl_call call __attribute__((cleanup(opencl_end))) = opencl_begin(&function)

/* Whether the calling thread is in such a call. */
bool opencl_is_in_call(void);

/* Devices and queues are never freed. The fields after a gap belong to opencl_events.c. */
struct opencl_device {
    cl_device_id handle;
    char name[32], model[128], address[64];
    unsigned queue_count;
    struct opencl_device *older;

    /* One instant on its clock and on ours. */
    cl_ulong anchor_ns;
    uint64_t anchor_ticks;
};

struct opencl_queue {
    struct opencl_device *device;
    uint32_t stream;
    bool is_in_order;
    bool hides_profiling;                        /* the application has not asked for it */
    ARRAY(cl_queue_properties) given_properties; /* if so, the list that it gave */

    struct command *first, *last; /* that have not been collected */
    struct opencl_queue *next_busy;
};

/* opencl_queues.c. NULL for a queue whose work is not recorded. */
struct opencl_queue *opencl_find_queue(cl_command_queue handle);
void opencl_hook_queues(cl_icd_dispatch *table);

/* opencl_commands.c */
void opencl_hook_commands(cl_icd_dispatch *table);

/* opencl_events.c. A kernel, copy or fill that has been enqueued. */
struct command {
    struct finished_work work; /* without its times */
    struct opencl_queue *queue;
    struct opencl_device *device;
    bool is_in_order;
    cl_event event;                     /* we hold one reference to it */
    uint64_t before_ticks, after_ticks; /* around the runtime's enqueueing */
    bool is_early; /* the recording had not begun, so those two are from opencl_early_ns */
    struct command *later;
};

/* A clock that runs before the recorder's does. */
uint64_t opencl_early_ns(void);

/* Keeps a copy until the command has finished, and then releases its event. */
void opencl_watch(const struct command *command);

enum collection {
    COLLECT_IF_FREE, /* unless another thread is at it */
    COLLECT_SOON,    /* it may pass over some commands of a queue that is out of order */
    COLLECT_ALL,
    COLLECT_LAST,
};

/* Reports the commands that have finished. */
void opencl_collect(enum collection how);

/* Collects, and says whether the event is still held afterwards. */
bool opencl_holds(cl_event event);

#endif
