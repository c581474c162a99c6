#include "common/out_of_memory.h"

#include "common/allocate.h"
#include "common/loader.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void (*last_act)(void);
static _Thread_local bool is_cleaning_up;

/* The first thread to get here ends the program. An allocation that fails while it cleans up ends
 * it at once. */
static void end_program(void)
{
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    if (!is_cleaning_up) {
        while (atomic_flag_test_and_set(&is_ending))
            pause();
        is_cleaning_up = true;
        last_act();
    }
    _exit(1);
}

void out_of_memory_exits(void (*clean_up)(void))
{
    last_act = clean_up;
    allocation_on_failure(end_program);
}

/* A sanitizer is the allocator, and reports the failure itself. */
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&                             \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
} next;

/* The first allocation comes before there are threads. dlsym copes without memory. */
static bool find_allocator(void)
{
    static bool is_looking;
    if (!next.realloc && !is_looking) {
        is_looking = true;
        (void)(LOAD_FUNCTION(next.malloc, RTLD_NEXT, "malloc") &&
               LOAD_FUNCTION(next.calloc, RTLD_NEXT, "calloc") &&
               LOAD_FUNCTION(next.realloc, RTLD_NEXT, "realloc"));
    }
    return next.realloc != NULL;
}

/* A library may take a large size from a damaged file, and then reports the damage itself. */
static void *checked(void *block, double bytes)
{
    enum { LARGE_BYTES = 64 << 20 };
    return bytes == 0 || bytes > LARGE_BYTES || is_cleaning_up ? block : allocated(block);
}

#define REPLACES __attribute__((visibility("default"), used))

REPLACES void *malloc(size_t size)
{
    return checked(find_allocator() ? next.malloc(size) : NULL, (double)size);
}

REPLACES void *calloc(size_t count, size_t size)
{
    return checked(find_allocator() ? next.calloc(count, size) : NULL,
                   (double)count * (double)size);
}

REPLACES void *realloc(void *block, size_t size)
{
    return checked(find_allocator() ? next.realloc(block, size) : NULL, (double)size);
}

#endif
