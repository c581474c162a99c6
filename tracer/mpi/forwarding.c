/* A return address does not always tell the caller: a function that ends in an MPI call jumps to
 * it. So the imports that are not meant for the recorded library are given their true addresses,
 * and such calls never come here. That is done when a plug-in is loaded, and for what remains
 * (imports that the loader fills at their first call, or a second real MPI) by a survey at the next
 * call that comes. */
#include "tracer/mpi/forwarding.h"

#include "common/text.h"
#include "tracer/core/imports.h"
#include "tracer/core/lookup.h"
#include "tracer/core/recorder.h"
#include "tracer/mpi/unrecorded.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* Every real MPI has it, no stand-in does, and we do not export it. */
#define LANDMARK "PMPI_Get_version"

static void *library;

/* What the surveys have found. Calls read it without a lock. The loader is never called under the
 * lock, as a thread that holds the loader's own may be waiting for it. */
static struct {
    pthread_mutex_t lock;
    uint64_t changes; /* loads and unloads so far; 0 if a survey is due in any case */
    uint64_t unloads;
    size_t module_count;
    /* The modules with redirected imports, which may have kept an address of ours from before. The
     * last span takes in all for which there is no room. */
    size_t span_count;
    struct span {
        uintptr_t from, to;
    } spans[16];
} survey = {PTHREAD_MUTEX_INITIALIZER};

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
    if (!handle || module_holds(&module, (uintptr_t)lookup_in(handle, LANDMARK)))
        return handle;
    dlclose(handle);
    return NULL;
}

/* While no library is recorded, any real one may become it; with `chooses` this one then does. */
static bool is_for_recording(const void *function, const char *name, bool chooses)
{
    void *chosen = LOAD(library);
    if (chosen)
        return lookup_in(chosen, name) == function;
    void *handle = open_library_of(function);
    if (handle && chooses &&
        __atomic_compare_exchange_n(&library, &chosen, handle, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        /* What leads to another real library is foreign from now on. */
        pthread_mutex_lock(&survey.lock);
        STORE(survey.changes, 0);
        survey.module_count = 0;
        pthread_mutex_unlock(&survey.lock);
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
    void *landmark = LOAD(library) ? NULL : lookup_in(RTLD_NEXT, LANDMARK);
    if (landmark)
        is_for_recording(landmark, LANDMARK, true);
    return LOAD(library);
}

static bool is_mpi_import(void *unused, const struct import *import)
{
    (void)unused;
    return text_starts(import->name + (*import->name == 'P'), "MPI");
}

static bool is_weak_mpi_import(void *unused, const struct import *import)
{
    return import->is_weak && !import->is_call && is_mpi_import(unused, import);
}

/* Our function of that name, if the loader gives it to those who ask. */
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
    void *redirected; /* where this survey has sent an import of that name */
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
    for (size_t i = LOAD(survey.span_count); i-- > 0;)
        if (address >= LOAD(survey.spans[i].from) && address < LOAD(survey.spans[i].to))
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
    pthread_mutex_lock(&survey.lock);
    if (!is_in_redirected_module(span.from) || !is_in_redirected_module(span.to - 1)) {
        bool is_full = survey.span_count == COUNT_OF(survey.spans);
        struct span *place = &survey.spans[survey.span_count - is_full];
        STORE(place->from, is_full ? MINIMUM(place->from, span.from) : span.from);
        STORE(place->to, is_full ? MAXIMUM(place->to, span.to) : span.to);
        STORE(survey.span_count, survey.span_count + !is_full);
    }
    pthread_mutex_unlock(&survey.lock);
}

/* The loader does not unload a library of the global scope once another is bound to it. */
static void keep_if_global(const void *function, const char *name)
{
    struct module module;
    if (function == lookup_in(RTLD_NEXT, name) && module_find((uintptr_t)function, &module))
        dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD);
}

static bool redirect_if_foreign(void *context, const struct import *import)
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

static bool survey_is_current(struct module_changes now)
{
    return LOAD(survey.changes) == now.loads + now.unloads;
}

/* Of the modules that are new, or of all after an unload. Gives the function to which it sent an
 * import of that name that led here, if it did. */
static void *take_survey(const char *name)
{
    struct module_changes now = modules_changes();
    void *chosen = LOAD(library);
    if (survey_is_current(now))
        return NULL;
    pthread_mutex_lock(&survey.lock);
    if (survey.unloads != now.unloads) {
        survey.unloads = now.unloads;
        survey.module_count = 0;
        STORE(survey.span_count, 0);
    }
    struct inspection inspection = {is_mpi_import, survey.module_count, .name = name};
    pthread_mutex_unlock(&survey.lock);
    inspect_importers(&inspection, redirect_if_foreign);
    pthread_mutex_lock(&survey.lock);
    if (survey.unloads == now.unloads && chosen == LOAD(library)) {
        survey.module_count = inspection.order;
        STORE(survey.changes, now.loads + now.unloads);
    }
    pthread_mutex_unlock(&survey.lock);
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

/* If the module that the call returns to does not import the function, it is not the caller. */
static void *find_for_caller(const char *name, uintptr_t return_address, void *just_redirected)
{
    struct scope scope;
    struct wanted_import wanted = {name};
    bool is_known = scope_open(&scope, return_address),
         is_caller = is_known && imports_visit(&scope.module, take_if_wanted, &wanted);
    void *function = is_caller ? wanted.bound : just_redirected;
    /* A slot that leads neither here nor into its own module, to the loader, has been redirected.
     */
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
    int cause = errno;
    struct route route = {lookup_in(RTLD_NEXT, name), true};
    if (route.function && lookup_is_permanent(route.function)) {
        STORE(destination->permanent, route.function);
    } else {
        route.function = find_for_caller(name, return_address, take_survey(name));
        route.is_recorded = route.function && is_for_recording(route.function, name, true);
        if (route.is_recorded)
            STORE(destination->in_library, route.function);
    }
    errno = cause;
    return route;
}

struct route forwarding_route(struct destination *destination, const char *name,
                              uintptr_t return_address)
{
    void *usual = LOAD(destination->in_library);
    if (usual && survey_is_current(modules_changes()) && !is_in_redirected_module(return_address))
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

/* A program may test a weak reference to see whether it has MPI, or one of its later functions. */
__attribute__((constructor)) static void settle_initial_modules(void)
{
    inspect_importers(&(struct inspection){is_weak_mpi_import}, clear_if_undefined);
    if (lookup_in(RTLD_NEXT, LANDMARK))
        wrappers_visit(look_up_permanent);
    has_initial_modules = true;
}

/* A slot that is yet to be filled is left to the loader, as a real MPI may still become global. */
static bool settle_import(void *inspection, const struct import *import)
{
    if (is_mpi_import(NULL, import) && LOAD(*import->slot) == own_function(import->name)) {
        clear_if_undefined(inspection, import);
        redirect_if_foreign(inspection, import);
    }
    return false;
}

/* The library that dlopen was asked for starts last, when those that it is linked with are ready.
 */
__attribute__((noinline)) static void settle_plug_in(uintptr_t address)
{
    int cause = errno;
    struct module module;
    if (module_find(address, &module) && lookup_is_plug_in(&module)) {
        inspect_importers(&(struct inspection){is_mpi_import, module.order, .name = ""},
                          settle_import);
        /* Its constructor may wait for a thread that calls MPI, which could then take no survey. */
        if (LOAD(library) && !lookup_is_permanent(lookup_in(LOAD(library), LANDMARK)))
            take_survey("");
    }
    errno = cause;
}

EXPORT void __gmon_start__(void);

/* The start-up code of every library calls this if some module defines it, which makes it the one
 * moment between the loader's binding and a plug-in's first call. A program that is built for gprof
 * has its own, which comes before ours. The first calls come before a sanitizer is ready. */
__attribute__((no_sanitize("address", "thread", "undefined"))) void __gmon_start__(void)
{
    if (has_initial_modules)
        settle_plug_in((uintptr_t)__builtin_return_address(0));
}
