/* Samples the call stacks of the threads that are followed, each on its own CPU clock.
 *
 * The signal handler (sampler.c) unwinds the stack and leaves raw addresses in the thread's ring.
 * It takes no lock, allocates nothing, and reads all but its own memory through the kernel. The
 * heartbeat (collecting.c) turns them into sites, and writes them to the journal. */
#ifndef TRACER_SAMPLING_SAMPLER_H
#define TRACER_SAMPLING_SAMPLER_H

#include "tracer/core/python_frames.h"
#include "tracer/core/thread.h"
#include "tracer/sampling/unwinder.h"

enum { MOST_NATIVE_FRAMES = 192, MOST_PYTHON_FRAMES = 96, RING_BYTES = 128 << 10 };

/* In the ring, its native frames follow it, and then its Python frames. */
struct raw_sample {
    uint64_t ticks;
    uint32_t team; /* the whole site of the thread's parallel region */
    uint8_t native_count, python_count;
    bool is_whole; /* the unwinder has reached the start of the thread */
};

struct raw_stack {
    struct raw_sample head;
    struct native_frame native[MOST_NATIVE_FRAMES];
    struct python_frame python[MOST_PYTHON_FRAMES];
};

/* It belongs to a recording_thread, and so outlives the threads that use it. */
struct sampler {
    struct sampler *next;
    struct recording_thread *thread;
    timer_t timer;
    bool has_timer;
    int64_t due_ns;                       /* on the thread's CPU clock */
    bool is_blocked;                      /* the thread blocks the signal, and the timer rests */
    int64_t blocked_since_ns, blocked_ns; /* likewise; the second is in all */
    stack_t signal_stack;
    uint64_t random;
    struct unwinder unwinder;
    struct raw_stack stack; /* the handler's room, as its own stack may be small */

    /* The handler alone advances the first, and the holder of recorder.definitions the second. */
    uint64_t written_bytes, read_bytes;
    uint8_t ring[RING_BYTES];

    /* The collector's: samples as the journal has them, and the time of the last. */
    byte_array unsaved;
    uint64_t unsaved_ticks;
    uint64_t begin_ticks; /* of the stream */
};

/* The newest. Samplers are only ever added. */
struct sampler *samplers_first(void);

/* Takes the oldest sample out of the ring. False if it is empty. */
bool sampler_take(struct sampler *sampler, struct raw_stack *stack);

/* collecting.c. The first is for the heartbeat, and does nothing if it would have to wait. */
void collecting_start(void);
void collecting_on_heartbeat(void);
void collecting_now(bool is_last);

/* function_sums.c: a summary counts the samples by function. Both need recorder.definitions. */
void function_sums_add(const struct path_frame *frames, size_t count);
void function_sums_save(void);

#endif
