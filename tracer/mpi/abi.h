/* The binary interface of the application's MPI library.
 *
 * All arguments of the wrapped functions are integers or pointers, and travel as machine words.
 * What differs between libraries is a handful of sizes and constants. So there is one set of
 * wrappers, and a back end is just these facts, taken from that library's mpi.h by abi_facts.c. */
#ifndef TRACER_MPI_ABI_H
#define TRACER_MPI_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t word;

_Static_assert(sizeof(word) == 8, "the recorder needs a 64-bit platform");

#define MAX_STATUS_BYTES 32

/* What a status says. */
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
    int unsupported; /* an error code */
    void (*read_status)(const void *status, struct envelope *envelope);
};

/* `address_of` finds a predefined object of the library. */
void abi_facts_openmpi(struct abi *abi, word (*address_of)(const char *));
void abi_facts_mpich(struct abi *abi, word (*address_of)(const char *));

#endif
