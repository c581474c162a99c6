#include "tracer/core/modules.h"

#include "formats/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUNNING_PROGRAM "/proc/self/exe"

struct search {
    uintptr_t address;
    struct module *module;
};

static int visit(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    const ElfW(Phdr) *segment = object->dlpi_phdr, *end = segment + object->dlpi_phnum;
    while (segment < end &&
           !(segment->p_type == PT_LOAD &&
             search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
        segment++;
    if (segment == end)
        return 0;
    *search->module =
        (struct module){object->dlpi_addr, object->dlpi_name, binary_id_of_loaded(object)};
    return 1;
}

bool module_find(uintptr_t address, struct module *module)
{
    return dl_iterate_phdr(visit, &(struct search){address, module}) == 1;
}

/* The kernel marks the path of a program that has been removed or replaced since it started. */
static void program_path(char path[PATH_MAX])
{
    static const char mark[] = " (deleted)";
    ssize_t length = readlink(RUNNING_PROGRAM, path, PATH_MAX - 1),
            kept = length - (ssize_t)strlen(mark);
    path[length > 0 ? length : 0] = '\0';
    if (kept > 0 && strcmp(path + kept, mark) == 0 && !path_exists(path))
        path[kept] = '\0';
}

void module_path(const struct module *module, char path[PATH_MAX])
{
    if (!*module->name)
        program_path(path);
    else if (!realpath(module->name, path))
        text_print(path, PATH_MAX, "%s", module->name);
}

int module_open(const struct module *module)
{
    return binary_open(*module->name ? module->name : RUNNING_PROGRAM, module->id);
}
