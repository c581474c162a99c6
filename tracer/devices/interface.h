/* What the recorder offers to the back ends, each of which knows one runtime.
 *
 * The back ends are a library of their own, which the runtimes load as a tool (offering.h). So a
 * process that uses none of those never has it. Any thread may call these functions at any time:
 * while nothing is being recorded, they do nothing. */
#ifndef TRACER_DEVICES_INTERFACE_H
#define TRACER_DEVICES_INTERFACE_H

#include "formats/model/device_work.h"

/* A function of a runtime's interface. It must stay where it is. */
struct runtime_function {
    const char *name;
    bool has_site;    /* its calls get a call path */
    uint32_t routine; /* for the recorder; zero at first */
};

/* Where work comes from. All zeros stand for an unknown call. */
struct launch {
    uint64_t ticks; /* the entry into the call; 0 if that is not recorded */
    uint32_t site, thread;
    bool is_wanted; /* recording was switched on then */
};

struct finished_work {
    struct launch launch;
    uint64_t start_ticks, end_ticks;
    uint64_t bytes;
    uint32_t stream, name; /* from add_stream and add_name */
    enum work_kind kind;
};

/* Passes all work that has finished to add_work. It is called four times a second. The last call
 * comes when the recording ends or the process exits or aborts, and counts the rest as lost. */
typedef void work_collector(bool is_last);

struct device_host {
    /* A runtime is about to be used. False if its work is not to be recorded. */
    bool (*wants_work)(void);
    void (*add_collector)(work_collector *collect);
    /* Whether the recording has yet to begin, as before MPI_Init. */
    bool (*is_ahead)(void);
    /* Whether the recording has begun, and its last collection is not over. */
    bool (*is_active)(void);
    /* Whether work that is launched now may be recorded. */
    bool (*is_recording)(void);

    /* Around a call of a runtime; only the outermost is recorded. Until its end, whatever the
     * thread does is the runtime's own business: its files, its waits and the threads that it
     * creates. */
    struct launch (*begin_call)(struct runtime_function *function);
    void (*end_call)(void);

    /* Both give the same id for the same texts, or NO_ID if memory runs out. A name is one of
     * device_work.h, or a kernel's symbol. */
    uint32_t (*add_stream)(const struct stream_description *stream);
    uint32_t (*add_name)(const char *name);
    void (*add_work)(const struct finished_work *work);
    void (*lose_work)(uint64_t count);
    /* The device is the processor, so threads of the runtime do its work. */
    void (*note_cpu_device)(void);

    /* The recorder's clock. It has no meaning before is_active. */
    uint64_t (*ticks)(void);
    double (*ticks_per_ns)(void);

    /* A named region of the calling thread. The first gives what the second takes. */
    uint32_t (*begin_region)(const char *name);
    void (*end_region)(uint32_t region);

    /* For the trace, and for the standard error of rank 0. */
    void (*warn)(const char *text);
};

/* The recorder exports this. It gives NULL under --no-devices. A change to this file changes the
 * number, as the two libraries of a process may come from different installations. */
#define DEVICE_HOST_SYMBOL "poptrace_device_host_v1"
__attribute__((visibility("default"))) const struct device_host *poptrace_device_host_v1(void);

#endif
