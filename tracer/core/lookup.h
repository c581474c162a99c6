/* Finds the definition that a module would have been given, had this library not been preloaded.
 *
 * The loader looks in the global scope first: the executable, what was loaded with it, and what
 * dlopen has added with RTLD_GLOBAL. For a plug-in it then looks in the local scope: the library
 * that dlopen was asked for, and all that this is linked with. RTLD_NEXT sees only the global
 * scope. */
#ifndef TRACER_CORE_LOOKUP_H
#define TRACER_CORE_LOOKUP_H

#include "tracer/core/modules.h"

struct scope {
    struct module module;
    void *local;       /* the handle of its local scope; NULL if it has none */
    size_t load_order; /* of the first module that was loaded together with it */
};

/* Opens the scope of the module that holds the address. It stays loaded until scope_close. */
bool scope_open(struct scope *scope, uintptr_t address);
void scope_close(struct scope *scope);

/* The definition that the module would get without this library, or NULL. */
void *scope_look_up(const struct scope *scope, const char *name);

/* Whether dlopen was asked for this very module, and not for one that depends on it. */
bool lookup_is_plug_in(const struct module *module);

/* dlsym, but a symbol that is missing leaves no error for the application's dlerror. */
void *lookup_in(void *handle, const char *name);

/* Whether it came with the executable. */
bool lookup_is_initial(const struct module *module);

/* Whether the address lies in a module that came with the executable. Such a definition is the same
 * for every caller, for ever. */
bool lookup_is_permanent(const void *address);

#endif
