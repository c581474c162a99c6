/* The one policy for failed allocations. A program ends on the first, with a message and after it
 * has removed its partial output (out_of_memory.h), so its code never checks for one.
 *
 * The recorder must not end the application, and sets no handler. There alone do the
 * functions below, arrays, maps, names and text_format return NULL, false or NO_ID. */
#ifndef COMMON_ALLOCATE_H
#define COMMON_ALLOCATE_H

#include <stddef.h>

/* `handler` does not return. */
void allocation_on_failure(void (*handler)(void));

/* Passes on what a library allocated, as in allocated(strdup(text)). */
void *allocated(void *block);

/* Zeroed room for `count` items, which may be none. The caller frees it. */
void *allocate(size_t count, size_t item_size);

#endif
