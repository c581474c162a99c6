/* Records the I/O of the C library's streams.
 *
 * Wrapping each of stdio's functions would cost every putc, and would miss those that are inline.
 * But glibc sends all reads and writes of a file's stream through a table of functions, and a
 * preloaded `write` never sees them. So three entries of that table are replaced.
 *
 * Formatting takes far longer than the system calls, and is I/O too. It is timed in a sample of the
 * calls, and added to the stream's next read or write. */
#undef _FORTIFY_SOURCE /* which would define some of these functions in the headers */
#include "tracer/core/imports.h"
#include "tracer/core/lookup.h"
#include "tracer/core/wrapping.h"
#include "tracer/io/file_calls.h"

#include <link.h>
#include <stdarg.h>
#include <stdio.h>

/* A prime, so that a loop with several calls has each of them timed. */
enum { CALLS_PER_SAMPLE = 251 };

static _Thread_local struct formatting {
    int32_t countdown; /* of calls, to the next that is timed */
    int64_t calls;     /* since the last read or write, plus `countdown` */
    uint32_t samples, transfers;
    double mean_ticks; /* of a call. Those on pipes and terminals count as none */
} formatting __attribute__((tls_model("initial-exec")));

/* The time of the calls since this was last asked. */
static uint64_t take_formatting_ticks(void)
{
    int64_t calls = formatting.calls - formatting.countdown;
    formatting.calls = formatting.countdown;
    formatting.transfers++;
    return (uint64_t)((double)calls * formatting.mean_ticks);
}

struct timed_call {
    uint64_t ticks;
    uint32_t transfers;
};

static struct timed_call timed_begin(void)
{
    formatting.countdown += CALLS_PER_SAMPLE;
    formatting.calls += CALLS_PER_SAMPLE;
    return (struct timed_call){clock_ticks(), formatting.transfers};
}

/* A thread's first call is slow, and so is one that was interrupted or that read or wrote. */
static void timed_end(struct timed_call call, FILE *stream)
{
    enum { SAMPLES_IN_MEAN = 16, MOST_NS = 20000 };
    uint64_t ticks = clock_ticks() - call.ticks;
    if (!file_calls_are_recorded() || call.transfers != formatting.transfers ||
        ticks > recorder_ticks(MOST_NS) || !formatting.samples++)
        return;
    formatting.samples = MINIMUM(formatting.samples, SAMPLES_IN_MEAN + 1);
    double own_ticks = files_known_id(stream->_fileno) == NOT_A_FILE ? 0 : (double)ticks;
    formatting.mean_ticks += (own_ticks - formatting.mean_ticks) / (formatting.samples - 1);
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
        timed_end(call, stream);                                                                   \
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

#define OPENING(name, parameters, arguments)                                                       \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT FILE *name parameters                                                                   \
    {                                                                                              \
        FILE_CALL_IF(names_file(path), IO_OPEN, -1, CALLER);                                       \
        FILE *opened = next_##name() arguments;                                                    \
        call.fd = opened ? opened->_fileno : -1;                                                   \
        return opened;                                                                             \
    }

static inline bool names_file(const char *path)
{
    /* Some headers promise that the path is not NULL, but the kernel would only refuse that. */
    __asm__("" : "+r"(path));
    return path && !files_path_is_special(path);
}

/* clang-format off */
OPENING(fopen, (const char *restrict path, const char *restrict mode), (path, mode))
OPENING(fopen64, (const char *restrict path, const char *restrict mode), (path, mode))
OPENING(freopen, (const char *restrict path, const char *restrict mode, FILE *restrict stream),
        (path, mode, stream))
OPENING(freopen64, (const char *restrict path, const char *restrict mode, FILE *restrict stream),
        (path, mode, stream))
/* clang-format on */

static ssize_t (*file_read)(FILE *stream, void *data, ssize_t size);
static ssize_t (*file_write)(FILE *stream, const void *data, ssize_t size);
static int (*file_close)(FILE *stream);

static ssize_t read_stream(FILE *stream, void *data, ssize_t size)
{
    FILE_CALL(IO_READ, stream->_fileno, CALLER, (uint64_t)size, take_formatting_ticks());
    return call.moved_bytes = file_read(stream, data, size);
}

static ssize_t write_stream(FILE *stream, const void *data, ssize_t size)
{
    FILE_CALL(IO_WRITE, stream->_fileno, CALLER, (uint64_t)size, take_formatting_ticks());
    return call.moved_bytes = file_write(stream, data, size);
}

static int close_stream(FILE *stream)
{
    FILE_CALL(IO_CLOSE, stream->_fileno, CALLER);
    return file_close(stream);
}

/* The table's layout is glibc's own affair. So an entry is known by what it holds, which glibc
 * exports under that name. False if there is none. */
static bool replace_entry(const char *table_name, const char *name, void *original,
                          void (*own)(void))
{
    void **table = lookup_in(RTLD_NEXT, table_name), *function = lookup_in(RTLD_NEXT, name),
         *address;
    const ElfW(Sym) *symbol = NULL;
    struct module library;
    if (!table || !function || !module_find((uintptr_t)table, &library) ||
        !dladdr1(table, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return false;
    memcpy(original, &function, sizeof function);
    memcpy(&address, &own, sizeof address);
    for (size_t i = 0; i < symbol->st_size / sizeof *table; i++)
        if (table[i] == function)
            return import_redirect(&library, &(struct import){name, &table[i]}, address);
    return false;
}

/* Without the entry for closing, a descriptor's file could not be known, so that comes first. */
static bool replace_entries(const char *table)
{
    return replace_entry(table, "_IO_file_close", (void *)&file_close,
                         (void (*)(void))close_stream) &&
           replace_entry(table, "_IO_file_read", (void *)&file_read, (void (*)(void))read_stream) &&
           replace_entry(table, "_IO_file_write", (void *)&file_write,
                         (void (*)(void))write_stream);
}

void stdio_intercept(void)
{
    if (!replace_entries("_IO_file_jumps") || !replace_entries("_IO_wfile_jumps"))
        recorder_note(JOURNAL_WARNING,
                      "this C library hides the I/O of its streams, which counts as useful time");
}
