/* Reads and redirects a module's imports: the symbols that the dynamic loader resolves for it. */
#ifndef TRACER_CORE_IMPORTS_H
#define TRACER_CORE_IMPORTS_H

#include "tracer/core/modules.h"

/* A symbol that the loader looks up for the module, even if the module defines it too. */
struct import {
    const char *name;
    void **slot;  /* where the loader puts its address */
    bool is_weak; /* without a definition, its address is NULL */
    bool is_call; /* the slot only serves calls, and may be filled at the first */
};

/* Stops at the first import for which the visitor returns true, and says whether there was one. */
typedef bool import_visitor(void *context, const struct import *import);
bool imports_visit(const struct module *module, import_visitor *visit, void *context);

/* Puts another address in the slot. False if the slot cannot be written. */
bool import_redirect(const struct module *module, const struct import *import, void *address);

/* Whether the loader resolves its calls when each is first made, and not when it is loaded. */
bool module_binds_lazily(const struct module *module);

/* Whether `module` names `other` among the libraries that it needs. */
bool module_needs(const struct module *module, const struct module *other);

#endif
