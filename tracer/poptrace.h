/* Named regions for poptrace: `poptrace analyze --region NAME` gives the table of one.
 *
 *     poptrace_begin("solver");
 *     ...
 *     poptrace_end("solver");
 *
 * There is nothing to link (with glibc before 2.34, -ldl). Without the recorder a call is one test
 * of a pointer. Regions nest, belong to the calling thread, and count between MPI_Init and
 * MPI_Finalize. */
#ifndef POPTRACE_H
#define POPTRACE_H

#include <dlfcn.h>
#include <string.h>

typedef void (*poptrace_hook)(const char *name, int begins);

static inline void poptrace_mark(const char *name, int begins)
{
    static void *hook = &hook; /* points to itself until it has been looked up */
    void *found = __atomic_load_n(&hook, __ATOMIC_RELAXED);
    poptrace_hook function;
    if (!found)
        return;
    if (found == (void *)&hook) {
        found = dlsym(dlopen(NULL, RTLD_LAZY), "poptrace_region_v1");
        __atomic_store_n(&hook, found, __ATOMIC_RELAXED);
    }
    memcpy(&function, &found, sizeof function);
    if (function)
        function(name, begins);
}

static inline void poptrace_begin(const char *name)
{
    poptrace_mark(name, 1);
}

static inline void poptrace_end(const char *name)
{
    poptrace_mark(name, 0);
}

#endif
