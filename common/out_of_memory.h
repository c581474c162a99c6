/* What a program does when memory runs out: the handler behind the policy of allocate.h.
 *
 * It also replaces malloc, calloc and realloc, so that the policy covers the allocations of
 * libraries. libotf2, libdw and the C library crash on some failures, and report others as damage
 * to a trace. Therefore only programs link this file, and the preloaded library must not. */
#ifndef COMMON_OUT_OF_MEMORY_H
#define COMMON_OUT_OF_MEMORY_H

/* From now on a failed allocation calls `clean_up` and exits with status 1. It is for `clean_up` to
 * print a message and to remove partial output. A later call replaces it. */
void out_of_memory_exits(void (*clean_up)(void));

#endif
