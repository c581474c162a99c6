/* Reads memory that may not be there, which is what a stack or an interpreter can point to when a
 * signal interrupts it. The kernel does the copying, so a bad address fails and does not crash.
 * Safe in a signal handler. */
#ifndef TRACER_CORE_MEMORY_VIEW_H
#define TRACER_CORE_MEMORY_VIEW_H

#include "common/array.h"

enum { VIEW_LINES = 16, VIEW_LINE_BYTES = 2048 };

/* A cache, as most reads are of a word next to the one before. A zeroed view is empty. */
struct memory_view {
    uintptr_t addresses[VIEW_LINES]; /* + 1 */
    unsigned latest, oldest;
    uint8_t lines[VIEW_LINES][VIEW_LINE_BYTES];
};

/* Without a cache. It may change errno. */
bool memory_read(uintptr_t address, void *into, size_t size);

bool memory_view_read(struct memory_view *view, uintptr_t address, void *into, size_t size);

/* For when the memory may have changed. */
void memory_view_clear(struct memory_view *view);

#endif
