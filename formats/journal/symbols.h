/* Turns return addresses into "function (file:line)", from the binaries where they still are. */
#ifndef FORMATS_JOURNAL_SYMBOLS_H
#define FORMATS_JOURNAL_SYMBOLS_H

#include "formats/journal/lines_file.h"

#define SITE_TEXT_BYTES 1024

struct symbol_file;

struct symbols {
    struct names index;
    struct symbol_file *items;
    size_t count, capacity;
    struct stored_lines stored; /* asked before the binaries */
};

/* Gives the number of a binary, new or known. `record` is its build id, of `id_size` bytes,
 * followed by its path. */
uint32_t symbols_add_module(struct symbols *symbols, const char *record, size_t size,
                            size_t id_size);

/* Falls back to "function (module+0xADDRESS)", and to the bare "module+0xADDRESS" if the binary is
 * gone or has been rebuilt. True if the text is new: the binary gave it, and `stored` lacks it. */
bool symbols_describe(struct symbols *symbols, uint32_t module, uint64_t return_address, char *text,
                      size_t size);

/* The module's key in a file of source lines. */
uint64_t symbols_module_key(const struct symbols *symbols, uint32_t module);

/* The path of a binary that was looked for in vain, or NULL. */
const char *symbols_first_lost(const struct symbols *symbols);

void symbols_free(struct symbols *symbols);

#endif
