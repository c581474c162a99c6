/* The library is linked with --wrap for these, so that all its own calls of them come here. */
#include "tracer/core/recorder.h"

#include <errno.h>
#include <stdlib.h>

#define WRAP(result, name, ...)                                                                    \
    result real_##name(__VA_ARGS__) __asm__("__real_" #name);                                      \
    result wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                   \
    __attribute__((used)) result wrapped_##name(__VA_ARGS__)

/* Each caller goes on without what it could not keep. The trace must not pass as complete then. */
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

/* When glibc frees a large block, it moves all later ones up to that size from mappings to the
 * heap. That would change where the application's arrays lie, and how fast it runs. So the block is
 * shrunk first. */
WRAP(void, free, void *block)
{
    int cause = errno;
    void *shrunk = block ? realloc(block, 1) : NULL;
    real_free(shrunk ? shrunk : block);
    errno = cause;
}
