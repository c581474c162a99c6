/* The executable and the libraries of the process. */
#ifndef TRACER_CORE_MODULES_H
#define TRACER_CORE_MODULES_H

#include "common/binary.h"
#include "common/files.h"

struct module {
    uintptr_t bias;   /* what was added to the file's addresses */
    const char *name; /* empty for the executable */
    struct binary_id id;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    size_t order; /* among those that are loaded; the executable is 0 */
};

/* False for an address in no file, such as generated code. */
bool module_find(uintptr_t address, struct module *module);

/* Absolute. */
void module_path(const struct module *module, char path[PATH_MAX]);

/* A descriptor, or -1 for a library that is gone or has been rebuilt. */
int module_open(const struct module *module);

/* In the order of loading, until the visitor gives true, which is then the result. None is unloaded
 * meanwhile, and the visitor must not call the loader. */
typedef bool module_visitor(void *context, const struct module *module);
bool modules_visit(module_visitor *visit, void *context);

/* How many times one has been loaded and unloaded. */
struct module_changes {
    uint64_t loads, unloads;
};

struct module_changes modules_changes(void);

bool module_holds(const struct module *module, uintptr_t address);

/* Whether it is MPI itself, one of MPI's language bindings, or the recorder. */
bool module_is_of_mpi(const struct module *module);

#endif
