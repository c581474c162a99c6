#include "tracer/core/modules.h"

#include "formats/base/text.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

struct search {
    uintptr_t address;
    struct module *module;
};

static void find_build_id(const char *at, size_t size, size_t alignment, struct module *module)
{
    size_t mask = alignment == 8 ? 7 : 3;
    for (const char *end = at + size; at + sizeof(ElfW(Nhdr)) <= end;) {
        const ElfW(Nhdr) *note = (const void *)at;
        const char *contents = at + ((sizeof *note + note->n_namesz + mask) & ~mask);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            contents + note->n_descsz <= end && memcmp(note + 1, "GNU", 4) == 0) {
            module->build_id = contents;
            module->build_id_size = note->n_descsz;
        }
        at = contents + ((note->n_descsz + mask) & ~mask);
    }
}

static int visit(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum,
                     *segment = first;
    while (segment < end &&
           !(segment->p_type == PT_LOAD &&
             search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
        segment++;
    if (segment == end)
        return 0;
    *search->module = (struct module){.bias = object->dlpi_addr, .name = object->dlpi_name};
    for (segment = first; segment < end; segment++)
        if (segment->p_type == PT_NOTE)
            find_build_id((const char *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                          segment->p_align, search->module);
    return 1;
}

bool module_find(uintptr_t address, struct module *module)
{
    return dl_iterate_phdr(visit, &(struct search){address, module}) == 1;
}

void module_path(const struct module *module, char path[PATH_MAX])
{
    if (!realpath(*module->name ? module->name : "/proc/self/exe", path))
        text_print(path, PATH_MAX, "%s", module->name);
}
