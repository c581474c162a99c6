/* A return address does not always show the caller, since a function that ends in an MPI call jumps
 * to it. So imports that are not meant for the recorded library are redirected to their true
 * targets, and those calls never reach us. This is done when a plug-in is loaded. What cannot be
 * decided then (lazily bound imports, or a second real MPI) is left to an import scan at the next
 * call. */
#include "tracer/mpi/forwarding.h"

#include "common/text.h"
#include "tracer/core/imports.h"
#include "tracer/core/lookup.h"
#include "tracer/core/recorder.h"
#include "tracer/mpi/unrecorded.h"

#include <dlfcn.h>
#include <string.h>

/* Every real MPI defines it, no serial stand-in does, and we do not export it. */
#define REAL_MPI_SYMBOL "PMPI_Get_version"

static void *library;

/* What the import scans have found. Calls read it without a lock. Never call the loader under
 * `lock`: a thread that holds the loader's own lock may be waiting for it. */
static struct {
    pthread_mutex_t lock;
    uint64_t changes; /* loads plus unloads at the last scan; 0 forces a new one */
    uint64_t unloads;
    size_t module_count;
    /* The address ranges of modules with redirected imports. They may still call us through a
     * pointer that they copied earlier. When the array is full, its last range grows. */
    size_t span_count;
    struct span {
        uintptr_t from, to;
    } spans[16];
} import_scan = {PTHREAD_MUTEX_INITIALIZER};

/* A call that needs dlsym waits for any dlopen, and wipes out the application's dlerror. So all
 * names are looked up at once: at the start, and when a library that came later is chosen. */
static void look_up_permanent(struct destination *destination, const char *name)
{
    void *function = lookup_in(RTLD_NEXT, name);
    if (function && lookup_is_permanent(function))
        STORE(destination->permanent, function);
}

static void look_up_in_library(struct destination *destination, const char *name)
{
    look_up_permanent(destination, name);
    STORE(destination->in_library, lookup_in(LOAD(library), name));
}

/* The handle of the real MPI library that holds the function, which the caller closes; or NULL. */
static void *open_library_of(const void *function)
{
    struct module module;
    void *handle = module_find((uintptr_t)function, &module)
                       ? dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    if (!handle || module_holds(&module, (uintptr_t)lookup_in(handle, REAL_MPI_SYMBOL)))
        return handle;
    dlclose(handle);
    return NULL;
}

/* Whether the function belongs to the recorded library. While there is none, any real MPI counts,
 * and `chooses` makes it the recorded one. */
static bool is_for_recording(const void *function, const char *name, bool chooses)
{
    void *chosen = LOAD(library);
    if (chosen)
        return lookup_in(chosen, name) == function;
    void *handle = open_library_of(function);
    if (handle && chooses &&
        __atomic_compare_exchange_n(&library, &chosen, handle, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        /* Imports that lead to another real MPI must now be redirected, so scan them all again. */
        pthread_mutex_lock(&import_scan.lock);
        STORE(import_scan.changes, 0);
        import_scan.module_count = 0;
        pthread_mutex_unlock(&import_scan.lock);
        if (!lookup_is_permanent(function))
            wrappers_visit(look_up_in_library);
        return true;
    }
    if (handle)
        dlclose(handle);
    return handle && (!chosen || chosen == handle);
}

void *forwarding_library(void)
{
    void *symbol = LOAD(library) ? NULL : lookup_in(RTLD_NEXT, REAL_MPI_SYMBOL);
    if (symbol)
        is_for_recording(symbol, REAL_MPI_SYMBOL, true);
    return LOAD(library);
}

static bool is_mpi_import(void *unused UNUSED, const struct import *import)
{
    return text_starts(import->name + (*import->name == 'P'), "MPI");
}

static bool is_weak_mpi_import(void *unused, const struct import *import)
{
    return import->is_weak && !import->is_call && is_mpi_import(unused, import);
}

/* Our wrapper of that name, or NULL if we have none or another definition comes before it. */
static void *own_function(const char *name)
{
    struct module own;
    void *first = lookup_in(RTLD_DEFAULT, name);
    return module_find((uintptr_t)&library, &own) && module_holds(&own, (uintptr_t)first) ? first
                                                                                          : NULL;
}

struct inspection {
    import_visitor *selects;
    size_t order;      /* of the next module to look at */
    uintptr_t address; /* in the module that was found */
    struct scope scope;
    const char *name; /* of the function that is being called */
    void *redirected; /* the new target of an import of that name, if it got one */
};

static bool find_importer(void *context, const struct module *module)
{
    struct inspection *inspection = context;
    if (module->order < inspection->order)
        return false;
    inspection->order = module->order + 1;
    for (size_t i = module->segment_count; i-- > 0;)
        if (module->segments[i].p_type == PT_LOAD)
            inspection->address = module->bias + module->segments[i].p_vaddr;
    return imports_visit(module, inspection->selects, NULL);
}

/* Visits all imports of each module that has a selected one. The visitor may call the loader. */
static void inspect_importers(struct inspection *inspection, import_visitor *visit)
{
    while (modules_visit(find_importer, inspection)) {
        if (scope_open(&inspection->scope, inspection->address))
            imports_visit(&inspection->scope.module, visit, inspection);
        scope_close(&inspection->scope);
    }
}

static bool is_in_redirected_module(uintptr_t address)
{
    for (size_t i = LOAD(import_scan.span_count); i-- > 0;)
        if (address >= LOAD(import_scan.spans[i].from) && address < LOAD(import_scan.spans[i].to))
            return true;
    return false;
}

static void note_redirected_module(const struct module *module)
{
    struct span span = {UINTPTR_MAX, 0};
    for (size_t i = 0; i < module->segment_count; i++) {
        uintptr_t start = module->bias + module->segments[i].p_vaddr;
        span = (struct span){MINIMUM(span.from, start),
                             MAXIMUM(span.to, start + module->segments[i].p_memsz)};
    }
    pthread_mutex_lock(&import_scan.lock);
    if (!is_in_redirected_module(span.from) || !is_in_redirected_module(span.to - 1)) {
        bool is_full = import_scan.span_count == COUNT_OF(import_scan.spans);
        struct span *place = &import_scan.spans[import_scan.span_count - is_full];
        STORE(place->from, is_full ? MINIMUM(place->from, span.from) : span.from);
        STORE(place->to, is_full ? MAXIMUM(place->to, span.to) : span.to);
        STORE(import_scan.span_count, import_scan.span_count + !is_full);
    }
    pthread_mutex_unlock(&import_scan.lock);
}

/* Keeps the library of the function loaded. The loader would do so for one of the global scope that
 * it binds an import to, but it does not know of our redirection. */
static void keep_if_global(const void *function, const char *name)
{
    struct module module;
    if (function == lookup_in(RTLD_NEXT, name) && module_find((uintptr_t)function, &module))
        dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD);
}

static bool redirect_if_unrecorded(void *context, const struct import *import)
{
    struct inspection *inspection = context;
    const struct module *module = &inspection->scope.module;
    void *own = is_mpi_import(NULL, import) ? own_function(import->name) : NULL,
         *bound = LOAD(*import->slot);
    if (!own)
        return false;
    /* Until its first call, a slot leads to code of its own module that asks the loader. */
    bool is_unbound =
        import->is_call && module_binds_lazily(module) && module_holds(module, (uintptr_t)bound);
    void *function =
        bound == own || is_unbound ? scope_look_up(&inspection->scope, import->name) : bound;
    if (!function || lookup_is_permanent(function) ||
        is_for_recording(function, import->name, false))
        return false;
    note_redirected_module(module);
    if (strcmp(import->name, "MPI_Init") == 0)
        unrecorded_by_stand_in(function);
    if (bound == own && strcmp(import->name, inspection->name) == 0)
        inspection->redirected = function;
    if (bound == own)
        keep_if_global(function, import->name);
    if (bound == own || (is_unbound && !lookup_in(RTLD_NEXT, import->name)))
        import_redirect(module, import, function);
    return false;
}

static bool scan_is_current(struct module_changes now)
{
    return LOAD(import_scan.changes) == now.loads + now.unloads;
}

/* Scans the modules that are new, or all after an unload. If that redirects an import of `name`
 * away from us, gives its new target. */
static void *scan_imports(const char *name)
{
    struct module_changes now = modules_changes();
    void *chosen = LOAD(library);
    if (scan_is_current(now))
        return NULL;
    pthread_mutex_lock(&import_scan.lock);
    if (import_scan.unloads != now.unloads) {
        import_scan.unloads = now.unloads;
        import_scan.module_count = 0;
        STORE(import_scan.span_count, 0);
    }
    struct inspection inspection = {is_mpi_import, import_scan.module_count, .name = name};
    pthread_mutex_unlock(&import_scan.lock);
    inspect_importers(&inspection, redirect_if_unrecorded);
    pthread_mutex_lock(&import_scan.lock);
    if (import_scan.unloads == now.unloads && chosen == LOAD(library)) {
        import_scan.module_count = inspection.order;
        STORE(import_scan.changes, now.loads + now.unloads);
    }
    pthread_mutex_unlock(&import_scan.lock);
    return inspection.redirected;
}

struct wanted_import {
    const char *name;
    void *bound;
};

static bool take_if_wanted(void *context, const struct import *import)
{
    struct wanted_import *wanted = context;
    bool is_wanted = strcmp(import->name, wanted->name) == 0 && LOAD(*import->slot);
    if (is_wanted)
        wanted->bound = LOAD(*import->slot);
    return is_wanted;
}

static bool take_any_definition(void *context, const struct import *import)
{
    struct inspection *inspection = context;
    if (!inspection->redirected && strcmp(import->name, inspection->name) == 0 &&
        LOAD(*import->slot) == own_function(import->name))
        inspection->redirected = scope_look_up(&inspection->scope, import->name);
    return false;
}

/* The function that the caller would have reached. If the module that the call returns to does not
 * import it, the true caller jumped here, and other modules are tried. */
static void *find_for_caller(const char *name, uintptr_t return_address, void *just_redirected)
{
    struct scope scope;
    struct wanted_import wanted = {name};
    bool is_known = scope_open(&scope, return_address),
         is_caller = is_known && imports_visit(&scope.module, take_if_wanted, &wanted);
    void *function = is_caller ? wanted.bound : just_redirected;
    /* A slot that leads to us, or is still unbound, needs a look-up. Any other is redirected. */
    if (is_known && (!function || function == own_function(name) ||
                     (is_caller && module_binds_lazily(&scope.module) &&
                      module_holds(&scope.module, (uintptr_t)function))))
        function = scope_look_up(&scope, name);
    scope_close(&scope);
    if (!function && LOAD(library))
        function = lookup_in(LOAD(library), name);
    struct inspection inspection = {is_mpi_import, .name = name, .redirected = function};
    if (!function)
        inspect_importers(&inspection, take_any_definition);
    return inspection.redirected;
}

RARELY static struct route find_route(struct destination *destination, const char *name,
                                      uintptr_t return_address)
{
    KEEPING_ERRNO;
    struct route route = {lookup_in(RTLD_NEXT, name), true};
    if (route.function && lookup_is_permanent(route.function)) {
        STORE(destination->permanent, route.function);
    } else {
        route.function = find_for_caller(name, return_address, scan_imports(name));
        route.is_recorded = route.function && is_for_recording(route.function, name, true);
        if (route.is_recorded)
            STORE(destination->in_library, route.function);
    }
    return route;
}

struct route forwarding_route(struct destination *destination, const char *name,
                              uintptr_t return_address)
{
    void *usual = LOAD(destination->in_library);
    if (usual && scan_is_current(modules_changes()) && !is_in_redirected_module(return_address))
        return (struct route){usual, true};
    return find_route(destination, name, return_address);
}

static bool clear_if_undefined(void *context, const struct import *import)
{
    const struct inspection *inspection = context;
    if (is_weak_mpi_import(NULL, import) && *import->slot == own_function(import->name) &&
        !scope_look_up(&inspection->scope, import->name))
        import_redirect(&inspection->scope.module, import, NULL);
    return false;
}

static bool has_initial_modules;

/* A program may test a weak reference to see whether it has MPI, or a newer function of it. Our
 * wrappers would make each non-null, so those that no library defines are cleared. */
__attribute__((constructor)) static void fix_initial_modules(void)
{
    inspect_importers(&(struct inspection){is_weak_mpi_import}, clear_if_undefined);
    if (lookup_in(RTLD_NEXT, REAL_MPI_SYMBOL))
        wrappers_visit(look_up_permanent);
    has_initial_modules = true;
}

/* A lazily bound slot is left to the loader, as a real MPI may still be loaded globally. */
static bool fix_import(void *inspection, const struct import *import)
{
    if (is_mpi_import(NULL, import) && LOAD(*import->slot) == own_function(import->name)) {
        clear_if_undefined(inspection, import);
        redirect_if_unrecorded(inspection, import);
    }
    return false;
}

/* Acts only for the library that dlopen was asked for, which is initialized after all that it
 * needs. */
__attribute__((noinline)) static void fix_plug_in(uintptr_t address)
{
    KEEPING_ERRNO;
    struct module module;
    if (module_find(address, &module) && lookup_is_plug_in(&module)) {
        inspect_importers(&(struct inspection){is_mpi_import, module.order, .name = ""},
                          fix_import);
        /* Scan now: its constructor, holding the loader's lock, may wait for a thread that calls
         * MPI. */
        if (LOAD(library) && !lookup_is_permanent(lookup_in(LOAD(library), REAL_MPI_SYMBOL)))
            scan_imports("");
    }
}

EXPORT void __gmon_start__(void);

/* A hook meant for gprof, which every library's start-up code calls if some module defines it. That
 * is our one chance between the loader's binding of a plug-in and its first call. A program built
 * for gprof overrides it. The first calls come before a sanitizer is ready. */
__attribute__((no_sanitize("address", "thread", "undefined"))) void __gmon_start__(void)
{
    if (has_initial_modules)
        fix_plug_in((uintptr_t)__builtin_return_address(0));
}
