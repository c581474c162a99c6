/* Turns the addresses of a journal into frames, from the binaries where they still are. */
#ifndef FORMATS_JOURNAL_SYMBOLS_H
#define FORMATS_JOURNAL_SYMBOLS_H

#include "formats/journal/format.h"
#include "formats/journal/lines_file.h"

struct code_address {
    uint32_t module; /* as symbols_add_module numbers them */
    enum site_role role;
    uint64_t address, function; /* the second is where its function starts */
};

/* With the module, this tells which frames an address has. Files of source lines store it. */
static inline uint64_t code_key(const struct code_address *code)
{
    return code->address | (uint64_t)(code->role > SITE_CALL ? code->role : 0) << 62;
}

static inline struct code_address code_function(const struct code_address *code)
{
    return (struct code_address){code->module, SITE_FUNCTION, code->function, code->function};
}

struct symbol_file;

struct symbols {
    struct names index;
    struct symbol_file *items;
    size_t count, capacity;
    struct stored_lines stored; /* asked before the binaries */
    byte_array text;
};

/* Gives the number of a binary, new or known. `record` is its build id, of `id_size` bytes,
 * followed by its path. */
uint32_t symbols_add_module(struct symbols *symbols, const char *record, size_t size,
                            size_t id_size);

/* The frames at the address, as frame_codec.h writes them, valid until the next call. Without debug
 * information there is one, in the binary; and if that is gone or has been rebuilt, it has no
 * symbol either. Sets `is_new` if the binary gave the text, and `stored` lacks it. */
const char *symbols_describe(struct symbols *symbols, const struct code_address *code,
                             bool *is_new);

/* The module's key in a file of source lines. */
uint64_t symbols_module_key(const struct symbols *symbols, uint32_t module);

/* The path of a binary that was looked for in vain, or NULL. */
const char *symbols_first_lost(const struct symbols *symbols);

void symbols_free(struct symbols *symbols);

#endif
