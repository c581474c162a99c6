#include "tracer/core/modules.h"

#include "common/array.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUNNING_PROGRAM "/proc/self/exe"

struct walk {
    module_visitor *visit;
    void *context;
    size_t order;
};

static int visit_object(struct dl_phdr_info *object, size_t size UNUSED, void *context)
{
    struct walk *walk = context;
    return walk->visit(walk->context,
                       &(struct module){object->dlpi_addr, object->dlpi_name,
                                        binary_id_of_loaded(object), object->dlpi_phdr,
                                        object->dlpi_phnum, walk->order++});
}

bool modules_visit(module_visitor *visit, void *context)
{
    return dl_iterate_phdr(visit_object, &(struct walk){visit, context, 0}) != 0;
}

static int read_changes(struct dl_phdr_info *object, size_t size UNUSED, void *changes)
{
    *(struct module_changes *)changes =
        (struct module_changes){object->dlpi_adds, object->dlpi_subs};
    return 1;
}

struct module_changes modules_changes(void)
{
    struct module_changes changes = {0};
    dl_iterate_phdr(read_changes, &changes);
    return changes;
}

bool module_holds(const struct module *module, uintptr_t address)
{
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_LOAD &&
            address - module->bias - module->segments[i].p_vaddr < module->segments[i].p_memsz)
            return true;
    return false;
}

struct search {
    uintptr_t address;
    struct module *module;
};

static bool take_if_holder(void *context, const struct module *module)
{
    const struct search *search = context;
    if (!module_holds(module, search->address))
        return false;
    *search->module = *module;
    return true;
}

bool module_find(uintptr_t address, struct module *module)
{
    return modules_visit(take_if_holder, &(struct search){address, module});
}

bool module_is_of_mpi(const struct module *module)
{
    static const char *const prefixes[] = {
        "libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpichfort", "libmpichcxx",
        "libmpifort",   "libmpicxx",     "libmpi.",    "libmpich.",    "libpoptrace."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts(path_name(module->name), prefixes[i]))
            return true;
    return false;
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
