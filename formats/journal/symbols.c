#include "formats/journal/symbols.h"

#include "formats/base/demangle.h"
#include "formats/base/files.h"
#include "formats/base/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#if HAVE_LIBDW
#include <elfutils/libdwfl.h>
#endif

struct symbol_file {
    const char *build_id, *path;
    size_t build_id_size;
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
static void open_file(struct symbol_file *file)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    struct stat status;
    /* libdw would otherwise ask servers, and a compute node may wait long for their silence. */
    unsetenv("DEBUGINFOD_URLS");
    file->tried = true;
    file->session =
        stat(file->path, &status) == 0 && S_ISREG(status.st_mode) ? dwfl_begin(&callbacks) : NULL;
    if (!file->session)
        return;
    Dwfl_Module *module = dwfl_report_elf(file->session, file->path, file->path, -1, 0, true);
    dwfl_report_end(file->session, NULL, NULL);
    const unsigned char *build_id = NULL;
    GElf_Addr unused;
    int size = module && dwfl_module_getelf(module, &unused)
                   ? dwfl_module_build_id(module, &build_id, &unused)
                   : -1;
    if (size == (int)file->build_id_size &&
        (!build_id || memcmp(build_id, file->build_id, file->build_id_size) == 0))
        file->module = module;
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

static void close_file(struct symbol_file *file)
{
    dwfl_end(file->session);
}
#else
static struct source_place look_up(struct symbol_file *file, uint64_t address)
{
    (void)file, (void)address;
    return (struct source_place){0};
}

static void close_file(struct symbol_file *file)
{
    (void)file;
}
#endif

uint32_t symbols_add_module(struct symbols *symbols, const char *record, size_t size,
                            size_t build_id_size)
{
    uint32_t id = ARRAY_RESERVE(symbols, symbols->count + 1)
                      ? names_add_bytes(&symbols->index, record, size)
                      : NO_ID;
    if (id == symbols->count) {
        const char *kept = names_text(&symbols->index, id);
        build_id_size = MINIMUM(build_id_size, size);
        symbols->items[symbols->count++] = (struct symbol_file){
            .build_id = kept, .build_id_size = build_id_size, .path = kept + build_id_size};
    }
    return id;
}

void symbols_describe(struct symbols *symbols, uint32_t module, uint64_t return_address, char *text,
                      size_t size)
{
    struct symbol_file *file = &symbols->items[module];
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
}

void symbols_free(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->count; i++)
        close_file(&symbols->items[i]);
    ARRAY_FREE(symbols);
    names_free(&symbols->index);
}
