/* Ends a program in good order when a small allocation fails, whoever asked for it. libotf2, libdw
 * and the C library crash on some such failures, and report others as damage to a trace.
 *
 * It replaces malloc, so only programs link it: the preloaded library must not. */
#ifndef COMMON_OUT_OF_MEMORY_H
#define COMMON_OUT_OF_MEMORY_H

/* From now on such a failure calls `clean_up`, and exits with status 1. Allocations may fail within
 * it.
 */
void out_of_memory_exits(void (*clean_up)(void));

#endif
