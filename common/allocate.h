/* The one policy for failed allocations.
 *
 * In a program no allocation fails: out_of_memory.h installs a handler that prints a message,
 * removes partial output and exits. So code that only programs run never checks for a failure.
 *
 * The preloaded library must not end the application, and installs no handler. Only there do the
 * functions below return NULL, and do arrays, maps, names and texts return false, NULL or NO_ID.
 * Code that it shares with the programs passes such a failure on. */
#ifndef COMMON_ALLOCATE_H
#define COMMON_ALLOCATE_H

#include <stddef.h>

/* For out_of_memory.c. `handler` must not return. */
void allocation_on_failure(void (*handler)(void));

/* Applies the policy to the result of another allocator, as in allocated(strdup(text)). */
void *allocated(void *block);

/* Like calloc, but a `count` of 0 is no failure. The caller frees the result. */
void *allocate(size_t count, size_t item_size);

#endif
