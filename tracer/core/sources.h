/* The table of the sources of events, and the hooks through which the core calls them.
 *
 * A source is a folder that defines a struct source. It records by calling the core (thread.h,
 * recorder.h), from its wrappers or from these hooks. */
#ifndef TRACER_CORE_SOURCES_H
#define TRACER_CORE_SOURCES_H

#include <stdint.h>

/* Each hook is called for the sources in this order. */
#define SOURCES(ROW, ...)                                                                          \
    ROW(mpi_source, __VA_ARGS__)      /* MPI calls */                                              \
    ROW(threads_source, __VA_ARGS__)  /* OpenMP and POSIX threads */                               \
    ROW(io_source, __VA_ARGS__)       /* POSIX and stdio calls on files */                         \
    ROW(regions_source, __VA_ARGS__)  /* named regions and instrumented functions */               \
    ROW(devices_source, __VA_ARGS__)  /* CUDA and OpenCL */                                        \
    ROW(counters_source, __VA_ARGS__) /* CPU time, preemptions and PAPI events */                  \
    ROW(sampling_source, __VA_ARGS__) /* samples of call stacks */                                 \
    ROW(node_source, __VA_ARGS__)     /* energy, memory and preemption */

struct recording_thread;

/* Any hook may be NULL. */
struct source {
    /* The journal is open in all of these. recorder.active becomes true between the first two, and
     * false between the last two. */
    void (*before_start)(void), (*after_start)(void), (*before_stop)(void), (*after_stop)(void);

    /* Four times a second between before_start and after_stop, on the heartbeat's thread. */
    void (*on_heartbeat)(void);

    /* In MPI_Abort, which a signal handler may have called. It must return in a bounded time. */
    void (*before_abort)(void);

    /* In dlclose, while the module is still there. */
    void (*before_unload)(void);

    /* A sample of useful time has the MPI library's function that starts there on its stack. It is
     * called under recorder.definitions, once for each address in it. */
    void (*on_sampled_mpi)(uintptr_t function);

    /* On the thread itself. The first is for the main thread, ahead of before_start, and for each
     * followed worker. The second is for any recording thread that exits, and may come twice. */
    void (*thread_start)(struct recording_thread *thread);
    void (*thread_end)(struct recording_thread *thread);

    /* The thread's recording is switched off or on as of that time: see switches.c. */
    void (*switch_off)(struct recording_thread *thread, uint64_t ticks);
    void (*switch_on)(struct recording_thread *thread, uint64_t ticks);

    /* While it is off, the first sees the ops of each call before they are dropped. The second may
     * add ops to the STEP_OFF that is written just before switch_on. */
    void (*count_dropped)(struct recording_thread *thread);
    void (*report_dropped)(struct recording_thread *thread);
};

#define SOURCE_DECLARE(name, ...) extern const struct source name;
SOURCES(SOURCE_DECLARE, )

/* SOURCES_CALL(hook, arguments...) calls it in each source that has it. */
#define SOURCE_CALL(name, hook, ...) (name).hook ? (name).hook(__VA_ARGS__) : (void)0,
#define SOURCES_CALL(...) (SOURCES(SOURCE_CALL, __VA_ARGS__)(void) 0)

#endif
