/* Records the I/O of the C library's streams.
 *
 * Wrapping each of stdio's functions would cost every putc, and would miss those that are inline.
 * But glibc sends all reads and writes of a file's stream through a table of functions, and a
 * preloaded `write` never sees them. So three entries of that table are replaced. */
#undef _FORTIFY_SOURCE /* which would define some of these functions in the headers */
#include "tracer/core/imports.h"
#include "tracer/core/lookup.h"
#include "tracer/core/wrapping.h"
#include "tracer/io/file_calls.h"

#include <link.h>
#include <stdio.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define OPENING(name, parameters, arguments)                                                       \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT FILE *name parameters                                                                   \
    {                                                                                              \
        FILE_CALL_IF(names_file(path), IO_OPEN, -1, CALLER);                                       \
        FILE *opened = next_##name() arguments;                                                    \
        call.fd = opened ? opened->_fileno : -1;                                                   \
        return opened;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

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
    FILE_CALL(IO_READ, stream->_fileno, CALLER, (uint64_t)size);
    return call.moved_bytes = file_read(stream, data, size);
}

static ssize_t write_stream(FILE *stream, const void *data, ssize_t size)
{
    FILE_CALL(IO_WRITE, stream->_fileno, CALLER, (uint64_t)size);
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
