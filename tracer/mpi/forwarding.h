/* Finds where to forward an intercepted call: to the function that its caller would have reached
 * without us.
 *
 * If the executable is linked with MPI, that is one function for all callers. If dlopen loaded MPI,
 * as in Python, it may differ between plug-ins: one may carry a serial stand-in (stubs of the MPI
 * functions), and another may load a second MPI. Only the first real MPI that is called is
 * recorded. */
#ifndef TRACER_MPI_FORWARDING_H
#define TRACER_MPI_FORWARDING_H

#include <stdbool.h>
#include <stdint.h>

/* What is known of one exported name. */
struct destination {
    void *permanent;  /* the function for all callers, if it came with the executable */
    void *in_library; /* else that of the recorded library, once a caller has reached it */
};

/* In wrappers.c: visits every exported name. */
void wrappers_visit(void (*visit)(struct destination *destination, const char *name));

/* Likewise: the name of the wrapper that forwards to that function and would record it, or NULL. */
const char *wrappers_name_of(uintptr_t function);

struct route {
    void *function; /* NULL if there is none */
    bool is_recorded;
};

/* For a call whose destination is not known to be permanent. */
struct route forwarding_route(struct destination *destination, const char *name,
                              uintptr_t return_address);

/* The handle of the recorded library, or NULL. */
void *forwarding_library(void);

#endif
