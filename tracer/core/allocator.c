/* Wraps the library's own calls of malloc and free, through the linker's --wrap. Those of the
 * application do not come here. */
#include "tracer/core/recorder.h"

#include <errno.h>
#include <stdlib.h>

#define WRAP(result, name, ...)                                                                    \
    result real_##name(__VA_ARGS__) __asm__("__real_" #name);                                      \
    result wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                   \
    __attribute__((used)) result wrapped_##name(__VA_ARGS__)

/* After a failed allocation the recorder drops something, so the trace is marked incomplete. */
static void *noted(void *block)
{
    if (!block)
        STORE(recorder.lacked_memory, true);
    return block;
}

WRAP(void *, malloc, size_t size)
{
    return noted(real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return noted(real_calloc(count, size));
}

WRAP(void *, reallocarray, void *block, size_t count, size_t size)
{
    return noted(real_reallocarray(block, count, size));
}

/* When glibc frees a large block, it raises its mmap threshold to that size, and later blocks come
 * from the heap. That would move the application's arrays and change its speed. So the block is
 * shrunk first. */
WRAP(void, free, void *block)
{
    int saved_errno = errno;
    void *shrunk = block ? realloc(block, 1) : NULL;
    real_free(shrunk ? shrunk : block);
    errno = saved_errno;
}
