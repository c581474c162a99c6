#include "formats/journal/symbols.h"

#include "common/binary.h"
#include "common/demangle.h"
#include "common/files.h"
#include "common/text.h"

#include <inttypes.h>
#include <unistd.h>

#if HAVE_LIBDW
#include <elfutils/libdwfl.h>
#endif

struct symbol_file {
    struct binary_id id;
    const char *path;
    uint64_t key;
    bool lost;
#if HAVE_LIBDW
    bool tried;
    Dwfl *session;
    Dwfl_Module *module;
#endif
};

struct source_place {
    const char *function, *file;
    int line;
};

#if HAVE_LIBDW
/* If the program has been rebuilt, the build that ran can still be read through /proc: this process
 * is normally the child of a rank. */
static int open_same_build(const struct symbol_file *file)
{
    char of_parent[64];
    TEXT_PRINT(of_parent, "/proc/%d/exe", getppid());
    int fd = binary_open(file->path, file->id);
    return fd >= 0 ? fd : binary_open(of_parent, file->id);
}

static void open_file(struct symbol_file *file)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    /* libdw would otherwise ask debuginfod servers, and a compute node may wait long for them. */
    unsetenv("DEBUGINFOD_URLS");
    file->tried = true;
    int fd = open_same_build(file);
    file->lost = fd < 0;
    if (file->lost)
        return;
    file->session = dwfl_begin(&callbacks);
    if (file->session)
        file->module = dwfl_report_elf(file->session, file->path, file->path, fd, 0, true);
    if (file->module)
        dwfl_report_end(file->session, NULL, NULL);
    else
        close(fd);
}

/* Without an address index, as clang leaves its binaries, the units must be searched one by one. */
static Dwarf_Line *search_units(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));)
        if (dwarf_haspc(unit, address - bias) == 1)
            return dwarf_getsrc_die(unit, address - bias);
    return NULL;
}

static struct source_place look_up(struct symbol_file *file, uint64_t address)
{
    struct source_place place = {0};
    if (!file->tried)
        open_file(file);
    if (!file->module)
        return place;
    GElf_Off offset;
    GElf_Sym symbol;
    place.function =
        dwfl_module_addrinfo(file->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (place.function && offset >= symbol.st_size)
        place.function = NULL;
    Dwfl_Line *indexed = dwfl_module_getsrc(file->module, address);
    Dwarf_Line *line = indexed ? NULL : search_units(file->module, address);
    if (indexed)
        place.file = dwfl_lineinfo(indexed, NULL, &place.line, NULL, NULL, NULL);
    else if (line && dwarf_lineno(line, &place.line) == 0)
        place.file = dwarf_linesrc(line, NULL, NULL);
    return place;
}
#else
static struct source_place look_up(struct symbol_file *file UNUSED, uint64_t address UNUSED)
{
    return (struct source_place){0};
}
#endif

uint32_t symbols_add_module(struct symbols *symbols, const char *record, size_t size,
                            size_t id_size)
{
    uint32_t id = names_add_bytes(&symbols->index, record, size);
    if (id == symbols->count) {
        const char *kept = names_text(&symbols->index, id);
        id_size = MINIMUM(id_size, size);
        ARRAY_PUSH(symbols, (struct symbol_file){.id = {kept, id_size},
                                                 .path = kept + id_size,
                                                 .key = bytes_hash(record, size)});
    }
    return id;
}

uint64_t symbols_module_key(const struct symbols *symbols, uint32_t module)
{
    return symbols->items[module].key;
}

bool symbols_describe(struct symbols *symbols, uint32_t module, uint64_t return_address, char *text,
                      size_t size)
{
    struct symbol_file *file = &symbols->items[module];
    const char *stored = stored_lines_find(&symbols->stored, file->key, return_address);
    if (stored) {
        text_print(text, size, "%s", stored);
        return false;
    }
    /* The return address may belong to the next line already. */
    struct source_place place = look_up(file, return_address - 1);
    char where[PATH_MAX], function[512];
    if (place.file)
        TEXT_PRINT(where, "%s:%d", path_name(place.file), place.line);
    else
        TEXT_PRINT(where, "%s+0x%" PRIx64, path_name(file->path), return_address);
    if (place.function) {
        demangle(place.function, function, sizeof function);
        text_print(text, size, "%s (%s)", function, where);
    } else {
        text_print(text, size, "%s", where);
    }
#if HAVE_LIBDW
    return !file->lost;
#else
    return false;
#endif
}

const char *symbols_first_lost(const struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->items[i].lost)
            return symbols->items[i].path;
    return NULL;
}

void symbols_free(struct symbols *symbols)
{
#if HAVE_LIBDW
    for (size_t i = 0; i < symbols->count; i++)
        dwfl_end(symbols->items[i].session);
#endif
    ARRAY_FREE(symbols);
    names_free(&symbols->index);
    stored_lines_free(&symbols->stored);
}
