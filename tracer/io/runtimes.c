/* Intercepts the formatting of gfortran's READ and WRITE and of libstdc++'s streams.
 *
 * A plug-in may bring its own runtime, so these functions are not wrapped by name. The imports of
 * the modules that came with the executable are redirected instead. */
#include "tracer/core/imports.h"
#include "tracer/core/lookup.h"
#include "tracer/io/file_calls.h"
#include "tracer/io/formatting.h"

/* A statement is a call to begin it, one for each item, and one to end it. The program runs in
 * between, to work out the items. */
/* clang-format off */
#define STATEMENTS(X) X(st_read) X(st_read_done) X(st_write) X(st_write_done)
#define SCALARS(X) \
    X(transfer_integer) X(transfer_integer_write) X(transfer_real) X(transfer_real_write) \
    X(transfer_complex) X(transfer_complex_write) X(transfer_character) X(transfer_character_write)
#define ARRAYS(X) X(transfer_array) X(transfer_array_write)
#define OPERATORS(X) \
    X(insert_double, "_ZNSo9_M_insertIdEERSoT_", double) \
    X(insert_long, "_ZNSo9_M_insertIlEERSoT_", long) \
    X(insert_unsigned_long, "_ZNSo9_M_insertImEERSoT_", unsigned long) \
    X(insert_long_long, "_ZNSo9_M_insertIxEERSoT_", long long) \
    X(insert_unsigned_long_long, "_ZNSo9_M_insertIyEERSoT_", unsigned long long) \
    X(extract_int, "_ZNSirsERi", void *) \
    X(extract_unsigned, "_ZNSi10_M_extractIjEERSiRT_", void *) \
    X(extract_long, "_ZNSi10_M_extractIlEERSiRT_", void *) \
    X(extract_unsigned_long, "_ZNSi10_M_extractImEERSiRT_", void *) \
    X(extract_long_long, "_ZNSi10_M_extractIxEERSiRT_", void *) \
    X(extract_unsigned_long_long, "_ZNSi10_M_extractIyEERSiRT_", void *) \
    X(extract_float, "_ZNSi10_M_extractIfEERSiRT_", void *) \
    X(extract_double, "_ZNSi10_M_extractIdEERSiRT_", void *)
/* clang-format on */

/* Among the flags with which a statement's parameters begin. */
enum { HAS_INTERNAL_UNIT = 1 << 14, HAS_NAMELIST = 1 << 15 };

static inline struct timed_call begin_fortran(const int32_t *statement)
{
    return *statement & HAS_INTERNAL_UNIT ? (struct timed_call){0} : formatting_begin();
}

/* These two are for a call that may take any time, and so is always timed. */
static inline void begin_array(const int32_t *statement)
{
    if (!(*statement & HAS_INTERNAL_UNIT) && file_calls_are_recorded())
        formatting.array_from_ticks = clock_ticks();
}

static inline void end_array(void)
{
    if (formatting.array_from_ticks)
        formatting.array_ticks += clock_ticks() - formatting.array_from_ticks;
    formatting.array_from_ticks = 0;
}

/* std::ios::rdbuf, and the virtual table of std::stringbuf. */
static const uintptr_t *(*buffer_of)(const void *ios);
static uintptr_t string_table;

/* By the Itanium ABI, an object begins with a pointer to the third entry of its virtual table. The
 * offset of a stream's std::ios lies three entries before that. */
static inline struct timed_call begin_operator(const void *stream)
{
    ptrdiff_t offset = (*(const ptrdiff_t *const *)stream)[-3];
    const uintptr_t *buffer = buffer_of ? buffer_of((const char *)stream + offset) : NULL;
    return !buffer || *buffer == string_table + 2 * sizeof(void *) ? (struct timed_call){0}
                                                                   : formatting_begin();
}

#define STATEMENT(name)                                                                            \
    static void (*name##_next)(void *);                                                            \
    static void name(void *statement)                                                              \
    {                                                                                              \
        if (*(const int32_t *)statement & HAS_NAMELIST) {                                          \
            begin_array(statement);                                                                \
            name##_next(statement);                                                                \
            end_array();                                                                           \
            return;                                                                                \
        }                                                                                          \
        struct timed_call call = begin_fortran(statement);                                         \
        name##_next(statement);                                                                    \
        formatting_end(call);                                                                      \
    }

/* The size of an item is an int or a size_t, and is passed on in its register as it came. */
#define SCALAR(name)                                                                               \
    static void (*name##_next)(void *, void *, size_t);                                            \
    static void name(void *statement, void *item, size_t size)                                     \
    {                                                                                              \
        struct timed_call call = begin_fortran(statement);                                         \
        name##_next(statement, item, size);                                                        \
        formatting_end(call);                                                                      \
    }

#define WHOLE_ARRAY(name)                                                                          \
    static void (*name##_next)(void *, void *, int, size_t);                                       \
    static void name(void *statement, void *array, int kind, size_t length)                        \
    {                                                                                              \
        begin_array(statement);                                                                    \
        name##_next(statement, array, kind, length);                                               \
        end_array();                                                                               \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them. */
#define OPERATOR(name, symbol, type)                                                               \
    static void *(*name##_next)(void *, type);                                                     \
    static void *name(void *stream, type value)                                                    \
    {                                                                                              \
        struct timed_call call = begin_operator(stream);                                           \
        stream = name##_next(stream, value);                                                       \
        formatting_end(call);                                                                      \
        return stream;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

STATEMENTS(STATEMENT)
SCALARS(SCALAR)
ARRAYS(WHOLE_ARRAY)
OPERATORS(OPERATOR)

#define ROW(symbol, name)                                                                          \
    {                                                                                              \
        symbol, (void (*)(void))(name), (void *)&name##_next                                       \
    }

static const struct redirection {
    const char *symbol;
    void (*own)(void);
    void *next; /* the address of a pointer to a function */
} redirections[] = {
#define FORTRAN_ROW(name) ROW("_gfortran_" #name, name),
#define STREAM_ROW(name, symbol, type) ROW(symbol, name),
    STATEMENTS(FORTRAN_ROW) SCALARS(FORTRAN_ROW) ARRAYS(FORTRAN_ROW) OPERATORS(STREAM_ROW)};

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
        /* libgfortran's calls of itself would count twice. libstdc++ is entered by others too. */
        if (import->name[1] == 'g' &&
            module_holds(redirecting->module, (uintptr_t)redirecting->nexts[i]))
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

void runtimes_intercept(void)
{
    void *function = lookup_in(RTLD_DEFAULT, "_ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv");
    if (function && lookup_is_permanent(function))
        memcpy((void *)&buffer_of, (const void *)&function, sizeof function);
    string_table = (uintptr_t)lookup_in(
        RTLD_DEFAULT, "_ZTVNSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEEE");
    struct redirecting redirecting = {0};
    for (size_t i = 0; i < COUNT_OF(redirections); i++) {
        void *next = lookup_in(RTLD_DEFAULT, redirections[i].symbol);
        redirecting.nexts[i] = next && lookup_is_permanent(next) ? next : NULL;
        memcpy(redirections[i].next, &redirecting.nexts[i], sizeof next);
    }
    modules_visit(redirect_module, &redirecting);
}
