#include "formats/journal/symbols.h"

#include "common/files.h"
#include "common/text.h"
#include "formats/journal/debug_info.h"
#include "formats/journal/frame_codec.h"

#include <inttypes.h>

struct symbol_file {
    struct binary_id id;
    const char *path;
    uint64_t key;
    bool tried, lost;
    struct debug_info *info;
};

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

/* The kernel's own library, in which programs read the clock, is no file. */
static bool is_vdso(const struct symbol_file *file)
{
    return text_starts(file->path, "linux-") && !strchr(file->path, '/');
}

/* Its debug file is often installed, but users know `cos`, and not the helpers that are inlined
 * there. */
static bool is_c_library(const struct symbol_file *file)
{
    static const char *const prefixes[] = {"libc.",   "libc-",      "libm.", "libm-",
                                           "libmvec", "libpthread", "ld-"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts(path_name(file->path), prefixes[i]))
            return true;
    return false;
}

const char *symbols_describe(struct symbols *symbols, const struct code_address *code, bool *is_new)
{
    struct symbol_file *file = &symbols->items[code->module];
    const char *stored = stored_lines_find(&symbols->stored, file->key, code_key(code));
    *is_new = false;
    if (stored)
        return stored;
    if (!file->tried && !is_vdso(file))
        file->info = debug_info_open(file->path, file->id, &file->lost);
    file->tried = true;
    struct code_address function = code_function(code);
    if (file->lost &&
        (stored = stored_lines_find(&symbols->stored, file->key, code_key(&function))))
        return stored;
    bool is_return = code->role <= SITE_CALL;
    char by_address[NAME_MAX + 32];
    TEXT_PRINT(by_address, "%s+0x%" PRIx64, path_name(file->path), code->function);
    /* Without lines, all samples in a function are one frame, but its calls stay apart. */
    struct frame_source bare = {by_address, file->path, 0,
                                file->path, 0,          is_return ? code->address : 0};
    if (is_vdso(file))
        bare = (struct frame_source){.function = "(the kernel's clock)"};
    symbols->text.count = 0;
    /* A return address may belong to the next line already. */
    if (file->info)
        debug_info_describe(file->info, code->address - is_return,
                            code->role != SITE_FUNCTION && !is_c_library(file), bare,
                            &symbols->text);
    else
        frame_encode(&symbols->text, &bare);
    *is_new = file->info != NULL;
    return (const char *)symbols->text.items;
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
    for (size_t i = 0; i < symbols->count; i++)
        debug_info_close(symbols->items[i].info);
    ARRAY_FREE(&symbols->text);
    ARRAY_FREE(symbols);
    names_free(&symbols->index);
    stored_lines_free(&symbols->stored);
}
