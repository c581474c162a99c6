/* The executable and the libraries of the process. */
#ifndef TRACER_CORE_MODULES_H
#define TRACER_CORE_MODULES_H

#include "formats/base/binary.h"
#include "formats/base/files.h"

struct module {
    uintptr_t bias;   /* what was added to the file's addresses */
    const char *name; /* empty for the executable */
    struct binary_id id;
};

/* False for an address in no file, such as generated code. */
bool module_find(uintptr_t address, struct module *module);

/* Absolute. */
void module_path(const struct module *module, char path[PATH_MAX]);

/* A descriptor, or -1 for a library that is gone or has been rebuilt. */
int module_open(const struct module *module);

#endif
