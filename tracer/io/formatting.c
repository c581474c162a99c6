#undef _FORTIFY_SOURCE /* which would define some of these functions in the headers */
#include "tracer/io/formatting.h"

#include "tracer/core/wrapping.h"
#include "tracer/io/file_calls.h"

#include <stdarg.h>
#include <stdio.h>

/* A prime, so that a loop with several calls has each of them timed. */
enum { CALLS_PER_SAMPLE = 251 };

_Thread_local struct formatting formatting __attribute__((tls_model("initial-exec")));

uint64_t formatting_take_ticks(uint64_t bytes)
{
    uint64_t calls = (uint64_t)(formatting.calls - formatting.countdown),
             ticks = formatting.array_ticks, from_ticks = formatting.array_from_ticks;
    formatting_resume();
    ticks += formatting.array_from_ticks - from_ticks;
    formatting.calls = formatting.countdown;
    formatting.array_ticks = 0;
    formatting.transfers++;
    /* More calls than bytes must have been for another file. */
    return ticks + (uint64_t)((double)MINIMUM(calls, bytes) * formatting.mean_ticks);
}

struct timed_call formatting_begin_timed(void)
{
    formatting.countdown += CALLS_PER_SAMPLE;
    formatting.calls =
        file_calls_are_recorded() ? formatting.calls + CALLS_PER_SAMPLE : formatting.countdown;
    return (struct timed_call){file_calls_are_recorded() ? clock_ticks() : 0, formatting.transfers};
}

/* A thread's first call is slow, and so is one that was interrupted or that read or wrote. */
void formatting_end_timed(struct timed_call call)
{
    enum { SAMPLES_IN_MEAN = 16, MOST_NS = 20000 };
    uint64_t ticks = clock_ticks() - call.ticks;
    if (call.transfers != formatting.transfers || ticks > recorder_ticks(MOST_NS) ||
        !formatting.samples++)
        return;
    formatting.samples = MINIMUM(formatting.samples, SAMPLES_IN_MEAN + 1);
    formatting.mean_ticks += ((double)ticks - formatting.mean_ticks) / (formatting.samples - 1);
}

/* Defines the function with a list of arguments, and the one with `...` that it stands behind. They
 * get other names in C, as the headers may redirect theirs. `middle` is the parameter between the
 * stream and the format that the fortified ones have. */
#define FORMATTING(name, symbol, list_symbol, middle, passed)                                      \
    EXPORT int name##_list(FILE *stream, middle() const char *format,                              \
                           va_list list) __asm__(list_symbol);                                     \
    EXPORT int name(FILE *stream, middle() const char *format, ...) __asm__(symbol);               \
    static WRAPPED_NEXT_AS(name##_list, list_symbol);                                              \
    RARELY static int name##_timed(FILE *stream, middle() const char *format, va_list list)        \
    {                                                                                              \
        struct timed_call call = formatting_begin_timed();                                         \
        int result = next_##name##_list()(stream, passed() format, list);                          \
        formatting_end(call);                                                                      \
        return result;                                                                             \
    }                                                                                              \
    static inline int name##_any(FILE *stream, middle() const char *format, va_list list)          \
    {                                                                                              \
        return (UNLIKELY(--formatting.countdown < 0) ? name##_timed : next_##name##_list())(       \
            stream, passed() format, list);                                                        \
    }                                                                                              \
    int name##_list(FILE *stream, middle() const char *format, va_list list)                       \
    {                                                                                              \
        return name##_any(stream, passed() format, list);                                          \
    }                                                                                              \
    int name(FILE *stream, middle() const char *format, ...)                                       \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, format);                                                                    \
        int result = name##_any(stream, passed() format, list);                                    \
        va_end(list);                                                                              \
        return result;                                                                             \
    }

#define NOTHING()
#define FLAG_PARAMETER() int flag,
#define FLAG() flag,

FORMATTING(print, "fprintf", "vfprintf", NOTHING, NOTHING)
FORMATTING(print_checked, "__fprintf_chk", "__vfprintf_chk", FLAG_PARAMETER, FLAG)
FORMATTING(scan_c99, "__isoc99_fscanf", "__isoc99_vfscanf", NOTHING, NOTHING)
FORMATTING(scan_c23, "__isoc23_fscanf", "__isoc23_vfscanf", NOTHING, NOTHING)
