#include "tracer/core/lookup.h"

#include "common/text.h"
#include "tracer/core/imports.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static bool count_module(void *count, const struct module *module)
{
    *(size_t *)count = module->order + 1;
    return false;
}

/* How many modules were loaded at program start. The first call comes from a constructor, before
 * the program can dlopen any more. */
static size_t initial_module_count(void)
{
    static size_t known;
    size_t count = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!count && !modules_visit(count_module, &count))
        __atomic_store_n(&known, count, __ATOMIC_RELAXED);
    return count;
}

__attribute__((constructor)) static void count_initial_modules(void)
{
    initial_module_count();
}

void *lookup_in(void *handle, const char *name)
{
    void *symbol = dlsym(handle, name);
    if (!symbol)
        dlerror();
    return symbol;
}

bool lookup_is_initial(const struct module *module)
{
    return module->order < initial_module_count();
}

bool lookup_is_permanent(const void *address)
{
    struct module module;
    return module_find((uintptr_t)address, &module) && lookup_is_initial(&module);
}

struct search {
    uintptr_t address;
    struct scope *scope;
    struct module root; /* the earliest module that is known to have brought it in */
    char *root_name;    /* a copy, as the module may be unloaded when the visit is over */
};

static bool take_if_parent(void *context, const struct module *module)
{
    struct search *search = context;
    bool is_parent = module->order < search->root.order && module_needs(module, &search->root);
    if (is_parent)
        search->root = *module;
    return is_parent;
}

bool lookup_is_plug_in(const struct module *module)
{
    return module->order >= initial_module_count() &&
           !modules_visit(take_if_parent, &(struct search){.root = *module});
}

static bool find_root(void *context, const struct module *module)
{
    struct search *search = context;
    if (!module_holds(module, search->address))
        return false;
    search->scope->module = search->root = *module;
    while (modules_visit(take_if_parent, search))
        continue;
    search->scope->load_order = search->root.order;
    search->root_name = strdup(search->root.name);
    return true;
}

bool scope_open(struct scope *scope, uintptr_t address)
{
    struct search search = {address, scope};
    *scope = (struct scope){0};
    if (!modules_visit(find_root, &search))
        return false;
    bool is_initial = scope->load_order < initial_module_count();
    if (search.root_name && *search.root_name)
        scope->local = dlopen(search.root_name, RTLD_LAZY | RTLD_NOLOAD);
    free(search.root_name);
    return scope->local || is_initial;
}

void scope_close(struct scope *scope)
{
    if (scope->local)
        dlclose(scope->local);
}

void *scope_look_up(const struct scope *scope, const char *name)
{
    struct module definer;
    void *global = lookup_in(RTLD_NEXT, name),
         *local = scope->local ? lookup_in(scope->local, name) : NULL;
    /* A module that was bound when it was loaded saw nothing that came later. */
    bool global_came_later = global && module_find((uintptr_t)global, &definer) &&
                             definer.order > scope->load_order && !lookup_is_permanent(global) &&
                             !module_binds_lazily(&scope->module);
    return local && (!global || global_came_later) ? local : global;
}
