/* For wrappers of the C library's functions. */
#ifndef TRACER_CORE_WRAPPING_H
#define TRACER_CORE_WRAPPING_H

#include "common/loader.h"
#include "tracer/core/recorder.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* `static WRAPPED_NEXT(name);` defines next_name(), which gives the function that the wrapper
 * hides. dlsym is not safe in a signal handler, so it is asked when the library is loaded. Only the
 * constructors of other libraries can come before that. */
#define WRAPPED_NEXT(name) WRAPPED_NEXT_AS(name, #name)
#define WRAPPED_NEXT_AS(name, symbol)                                                              \
    __typeof__(name) *next_##name(void)                                                            \
    {                                                                                              \
        static __typeof__(name) *known;                                                            \
        __typeof__(name) *next = LOAD(known);                                                      \
        if (UNLIKELY(!next) && LOAD_FUNCTION(next, RTLD_NEXT, symbol))                             \
            STORE(known, next);                                                                    \
        return next;                                                                               \
    }                                                                                              \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        if (!next_##name())                                                                        \
            dlerror();                                                                             \
    }                                                                                              \
    _Static_assert(true, "takes the semicolon")

#endif
