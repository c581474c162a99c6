#include "common/out_of_memory.h"

#include "common/allocate.h"
#include "common/loader.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void (*program_clean_up)(void);
static _Thread_local bool is_cleaning_up;

/* The first thread to get here ends the program, and any other waits for that. If allocate.h fails
 * again during the clean-up, the program exits at once. */
static void end_program(void)
{
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    if (!is_cleaning_up) {
        while (atomic_flag_test_and_set(&is_ending))
            pause();
        is_cleaning_up = true;
        program_clean_up();
    }
    _exit(1);
}

void out_of_memory_exits(void (*clean_up)(void))
{
    program_clean_up = clean_up;
    allocation_on_failure(end_program);
}

/* A sanitizer has its own malloc, which must not be replaced, and reports failures itself. */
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

/* Finds the real allocator. This needs no lock, as the first allocation comes before any thread is
 * started. If dlsym itself allocates it gets NULL, which it tolerates. */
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

/* A very large request is allowed to fail. A library may have read its size from a damaged file,
 * and then reports that damage, which is more useful than "out of memory". */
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
