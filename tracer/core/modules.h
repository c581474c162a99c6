/* Lists the modules of the process: its executable and its shared libraries. */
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

/* Its absolute path. */
void module_path(const struct module *module, char path[PATH_MAX]);

/* Opens its file. Gives -1 for a library that is gone or has been rebuilt. */
int module_open(const struct module *module);

/* Visits them in the order of loading until the visitor returns true, and says whether it did. None
 * is unloaded meanwhile, and the visitor must not call dlopen, dlsym or the like. */
typedef bool module_visitor(void *context, const struct module *module);
bool modules_visit(module_visitor *visit, void *context);

/* How many modules have been loaded and unloaded so far. */
struct module_changes {
    uint64_t loads, unloads;
};

struct module_changes modules_changes(void);

bool module_holds(const struct module *module, uintptr_t address);

/* Whether it is MPI itself, one of MPI's language bindings, or the recorder. */
bool module_is_of_mpi(const struct module *module);

#endif
