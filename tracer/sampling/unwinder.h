/* Unwinds an interrupted stack with libunwind, through its interface for other processes.
 *
 * Its local interface, like that of libgcc, is not safe at any instruction: it takes the loader's
 * lock, or believes unwind tables, which in hand-written assembly are often wrong. Here it gets
 * modules from the code map, and memory through a view. */
#ifndef TRACER_SAMPLING_UNWINDER_H
#define TRACER_SAMPLING_UNWINDER_H

#include "common/error.h"
#include "tracer/core/memory_view.h"

#include <ucontext.h>

struct native_frame {
    uintptr_t address, stack; /* where it goes on, and its stack pointer there */
};

/* For one thread at a time. */
struct unwinder {
    void *space; /* libunwind's, with its cache of rules */
    uint32_t unloads;
    const ucontext_t *context;
    bool lacks_table; /* the latest address is in no function that has one */
    struct memory_view view;
};

bool unwinder_load(struct error *why);

/* False if memory runs out. */
bool unwinder_init(struct unwinder *unwinder);

/* Gives the number of frames, at least one. `is_whole` says whether the last is the thread's first.
 */
size_t unwinder_walk(struct unwinder *unwinder, const ucontext_t *context,
                     struct native_frame *frames, size_t most, bool *is_whole);

/* Where the function that holds the address starts, or 0. */
uintptr_t unwinder_function_of(struct unwinder *unwinder, uintptr_t address);

#endif
