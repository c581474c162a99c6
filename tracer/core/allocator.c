/* The library is linked with --wrap for the allocator's functions, for two reasons.
 *
 * A signal handler that calls MPI_Finalize must not find the allocator locked by us, where the
 * application alone would not have been in it.
 *
 * And when glibc frees a large block, it moves all later ones up to that size from mappings to the
 * heap. That would change where the application's arrays lie, and how fast it runs. So a block is
 * shrunk before it is let go. */
#include "formats/base/signals.h"

#include <errno.h>
#include <stdlib.h>

#define WRAP(result, name, ...)                                                                    \
    result real_##name(__VA_ARGS__) __asm__("__real_" #name);                                      \
    result wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                   \
    __attribute__((used)) result wrapped_##name(__VA_ARGS__)

#define WITHOUT_SIGNALS                                                                            \
    sigset_t before __attribute__((cleanup(signals_release)));                                     \
    signals_hold(&before)

WRAP(void *, malloc, size_t size)
{
    WITHOUT_SIGNALS;
    return real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    WITHOUT_SIGNALS;
    return real_calloc(count, size);
}

WRAP(void *, reallocarray, void *block, size_t count, size_t size)
{
    WITHOUT_SIGNALS;
    return real_reallocarray(block, count, size);
}

WRAP(void, free, void *block)
{
    if (!block)
        return;
    WITHOUT_SIGNALS;
    int cause = errno;
    void *shrunk = realloc(block, 1);
    real_free(shrunk ? shrunk : block);
    errno = cause;
}
