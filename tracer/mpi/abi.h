/* The binary interface (ABI) of the application's MPI library.
 *
 * All arguments of the wrapped functions are integers or pointers, and are passed as machine words.
 * Libraries differ only in a few sizes and constants, which abi_facts.c takes from each one's
 * mpi.h. So one set of wrappers serves them all. */
#ifndef TRACER_MPI_ABI_H
#define TRACER_MPI_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t word;

_Static_assert(sizeof(word) == 8, "the recorder needs a 64-bit platform");

#define MAX_STATUS_BYTES 32

/* What an MPI_Status says about a message. */
struct envelope {
    int source, tag;
    uint64_t bytes;
    bool cancelled;
};

struct abi {
    size_t handle_bytes, status_bytes;
    word comm_world, comm_self, comm_null, type_null, in_place, status_ignore;
    int any_source, any_tag, proc_null, root, undefined, thread_multiple;
    int cartesian, graph, distributed_graph;
    int unsupported, truncated; /* classes of errors */
    void (*read_status)(const void *status, struct envelope *envelope);
};

/* `address_of` finds a predefined object of the library. */
void abi_facts_openmpi(struct abi *abi, word (*address_of)(const char *));
void abi_facts_mpich(struct abi *abi, word (*address_of)(const char *));

#endif
