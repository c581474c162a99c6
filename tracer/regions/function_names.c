/* Finds a function's name in its binary's symbol table, for --functions to filter by during the
 * run. dladdr would know only exported functions. */
#include "tracer/regions/regions.h"

#include "common/array.h"
#include "common/demangle.h"
#include "common/text.h"
#include "tracer/core/modules.h"
#include "tracer/core/recorder.h"

#include <inttypes.h>
#include <link.h>
#include <unistd.h>

/* The symbols are read in batches, so that a large binary costs the application no memory. */
static bool search_table(int fd, const ElfW(Ehdr) * file, const ElfW(Shdr) * table,
                         uintptr_t address, char *symbol, size_t size)
{
    ElfW(Sym) batch[512];
    ElfW(Shdr) strings;
    if (!file_read_at(fd, &strings, sizeof strings,
                      file->e_shoff + (uint64_t)table->sh_link * file->e_shentsize))
        return false;
    size_t total = table->sh_size / sizeof *batch;
    for (size_t first = 0; first < total; first += COUNT_OF(batch)) {
        size_t count = MINIMUM(total - first, COUNT_OF(batch));
        if (!file_read_at(fd, batch, count * sizeof *batch,
                          table->sh_offset + first * sizeof *batch))
            return false;
        for (size_t i = 0; i < count; i++)
            if (batch[i].st_value == address && ELF64_ST_TYPE(batch[i].st_info) == STT_FUNC)
                return pread(fd, symbol, size - 1, (off_t)(strings.sh_offset + batch[i].st_name)) >
                       0;
    }
    return false;
}

static bool search_file(int fd, uintptr_t address, char *symbol, size_t size)
{
    ElfW(Ehdr) file;
    ElfW(Shdr) section;
    bool found = false, readable = file_read_at(fd, &file, sizeof file, 0);
    for (uint64_t i = 0; readable && !found && i < file.e_shnum; i++) {
        readable = file_read_at(fd, &section, sizeof section, file.e_shoff + i * file.e_shentsize);
        if (readable && (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM))
            found = search_table(fd, &file, &section, address, symbol, size);
    }
    return found;
}

static void note_lost_names(const char *path)
{
    static bool noted;
    if (!__atomic_exchange_n(&noted, true, __ATOMIC_RELAXED))
        recorder_note(
            JOURNAL_WARNING,
            "--functions lacks names from %s, which was unreadable, gone or rebuilt during the run",
            path);
}

void function_name(uintptr_t address, char *name, size_t size)
{
    struct module module;
    char path[PATH_MAX] = "", symbol[1024] = "";
    int fd = -1;
    if (module_find(address, &module)) {
        module_path(&module, path);
        address -= module.bias;
        fd = module_open(&module);
        if (fd < 0)
            note_lost_names(path);
    }
    if (fd >= 0 && search_file(fd, address, symbol, sizeof symbol))
        demangle(symbol, name, size);
    else
        text_print(name, size, "%s+0x%" PRIxPTR, path_name(path), address);
    if (fd >= 0)
        close(fd);
}
