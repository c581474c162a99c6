/* Where an intercepted call goes on to: the function that its caller would have reached without us.
 *
 * Where MPI came with the executable, that is one function for all callers. Where dlopen brought it
 * in, as in Python, each plug-in may have another: a serial library may carry stand-ins for MPI,
 * and another may bring a second MPI. Only one library is recorded, the first real one that is
 * called. */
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
