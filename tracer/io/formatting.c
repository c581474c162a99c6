/* Estimates the time in which a thread turns numbers into text and back: in fprintf and fscanf, in
 * gfortran's READ and WRITE, and in C++ streams. That takes far longer than the system calls, and
 * is I/O too.
 *
 * Two readings of the clock would slow such a call down by half. So the calls are only counted, a
 * sample of them is timed, and their time is added to the thread's next read or write. */
#undef _FORTIFY_SOURCE /* which would define some of these functions in the headers */
#include "tracer/core/imports.h"
#include "tracer/core/lookup.h"
#include "tracer/core/wrapping.h"
#include "tracer/io/file_calls.h"

#include <stdarg.h>
#include <stdio.h>

/* A prime, so that a loop with several calls has each of them timed. */
enum { CALLS_PER_SAMPLE = 251 };

struct timed_call {
    uint64_t ticks; /* 0 if it is not timed */
    uint32_t transfers;
};

static _Thread_local struct formatting {
    int32_t countdown; /* of calls, to the next that is timed */
    int64_t calls;     /* since the last read or write, plus `countdown` */
    uint32_t samples, transfers;
    double mean_ticks; /* of a call */
    bool in_statement; /* of Fortran */
    struct timed_call statement;
} formatting __attribute__((tls_model("initial-exec")));

uint64_t formatting_take_ticks(uint64_t bytes)
{
    /* One statement can fill the buffer many times, and the program does not run in between. */
    bool goes_on =
        formatting.in_statement && formatting.statement.transfers != formatting.transfers;
    uint64_t calls = (uint64_t)(formatting.calls - formatting.countdown);
    formatting.calls = formatting.countdown;
    formatting.transfers++;
    /* More calls than bytes must have been for something else, such as a string. */
    return goes_on ? UINT64_MAX : (uint64_t)((double)MINIMUM(calls, bytes) * formatting.mean_ticks);
}

static struct timed_call timed_begin(void)
{
    formatting.countdown += CALLS_PER_SAMPLE;
    formatting.calls =
        file_calls_are_recorded() ? formatting.calls + CALLS_PER_SAMPLE : formatting.countdown;
    return (struct timed_call){file_calls_are_recorded() ? clock_ticks() : 0, formatting.transfers};
}

/* A thread's first call is slow, and so is one that was interrupted or that read or wrote. */
static void timed_end(struct timed_call call)
{
    enum { SAMPLES_IN_MEAN = 16, MOST_NS = 20000 };
    if (!call.ticks)
        return;
    uint64_t ticks = clock_ticks() - call.ticks;
    if (call.transfers != formatting.transfers || ticks > recorder_ticks(MOST_NS) ||
        !formatting.samples++)
        return;
    formatting.samples = MINIMUM(formatting.samples, SAMPLES_IN_MEAN + 1);
    formatting.mean_ticks += ((double)ticks - formatting.mean_ticks) / (formatting.samples - 1);
}

static inline struct timed_call call_begin(void)
{
    return UNLIKELY(--formatting.countdown < 0) ? timed_begin()
                                                : (struct timed_call){0, formatting.transfers};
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
        struct timed_call call = timed_begin();                                                    \
        int result = next_##name##_list()(stream, passed() format, list);                          \
        timed_end(call);                                                                           \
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

/* A plug-in may bring its own runtime of Fortran or C++, so those are not wrapped by name. The
 * imports of the modules that came with the executable are redirected instead. */
#define STATEMENT(name)                                                                            \
    static void (*name##_next)(void *), (*name##_done_next)(void *);                               \
    static void name(void *statement)                                                              \
    {                                                                                              \
        formatting.statement = call_begin();                                                       \
        formatting.in_statement = true;                                                            \
        name##_next(statement);                                                                    \
    }                                                                                              \
    static void name##_done(void *statement)                                                       \
    {                                                                                              \
        name##_done_next(statement);                                                               \
        if (formatting.in_statement)                                                               \
            timed_end(formatting.statement);                                                       \
        formatting.in_statement = false;                                                           \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them. */
#define OPERATOR(name, type)                                                                       \
    static void *(*name##_next)(void *, type);                                                     \
    static void *name(void *stream, type value)                                                    \
    {                                                                                              \
        struct timed_call call = call_begin();                                                     \
        stream = name##_next(stream, value);                                                       \
        timed_end(call);                                                                           \
        return stream;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

STATEMENT(fortran_write)
STATEMENT(fortran_read)
OPERATOR(insert_double, double)
OPERATOR(insert_long, long)
OPERATOR(insert_unsigned, unsigned long)
OPERATOR(extract_double, double *)

#define ROW(symbol, name)                                                                          \
    {                                                                                              \
        symbol, (void (*)(void))(name), (void *)&name##_next                                       \
    }

static const struct redirection {
    const char *symbol;
    void (*own)(void);
    void *next; /* the address of a pointer to a function */
} redirections[] = {ROW("_gfortran_st_write", fortran_write),
                    ROW("_gfortran_st_write_done", fortran_write_done),
                    ROW("_gfortran_st_read", fortran_read),
                    ROW("_gfortran_st_read_done", fortran_read_done),
                    ROW("_ZNSo9_M_insertIdEERSoT_", insert_double),
                    ROW("_ZNSo9_M_insertIlEERSoT_", insert_long),
                    ROW("_ZNSo9_M_insertImEERSoT_", insert_unsigned),
                    ROW("_ZNSi10_M_extractIdEERSiRT_", extract_double)};

struct redirecting {
    const struct module *module;
    void *nexts[COUNT_OF(redirections)];
};

/* A slot that is bound to another definition, as by a symbol's version, is left alone. */
static bool redirect_import(void *context, const struct import *import)
{
    const struct redirecting *redirecting = context;
    for (size_t i = 0; *import->name == '_' && i < COUNT_OF(redirections); i++) {
        void *own, *bound;
        if (!redirecting->nexts[i] || strcmp(import->name, redirections[i].symbol) != 0)
            continue;
        memcpy(&own, &redirections[i].own, sizeof own);
        bound = LOAD(*import->slot);
        if (bound == redirecting->nexts[i] ||
            (import->is_call && module_holds(redirecting->module, (uintptr_t)bound)))
            import_redirect(redirecting->module, import, own);
    }
    return false;
}

static bool redirect_module(void *context, const struct module *module)
{
    struct redirecting *redirecting = context;
    redirecting->module = module;
    return !lookup_is_initial(module) || imports_visit(module, redirect_import, redirecting);
}

void formatting_intercept(void)
{
    struct redirecting redirecting = {0};
    for (size_t i = 0; i < COUNT_OF(redirections); i++) {
        void *next = lookup_in(RTLD_DEFAULT, redirections[i].symbol);
        redirecting.nexts[i] = next && lookup_is_permanent(next) ? next : NULL;
        memcpy(redirections[i].next, &redirecting.nexts[i], sizeof next);
    }
    modules_visit(redirect_module, &redirecting);
}
