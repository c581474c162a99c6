/* Fills struct abi from mpi.h. It is compiled once for each MPI library. */
#include "tracer/mpi/abi.h"

/* Open MPI's handles are the addresses of objects in libmpi, which is not linked. */
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>

#if defined(OPEN_MPI)
#define ABI_FACTS abi_facts_openmpi
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) address_of(#global)
#define HANDLE(handle) (handle)
#else
#define ABI_FACTS abi_facts_mpich
#define HANDLE(handle) ((word)(uint32_t)(handle))
#endif

_Static_assert(sizeof(MPI_Status) <= MAX_STATUS_BYTES, "a status must fit our buffers");
_Static_assert(MPI_SUCCESS == 0 && sizeof(MPI_Count) == sizeof(word), "the wrappers rely on these");

/* The fields are private, but their places are part of the binary interface: applications allocate
 * statuses. Reading them spares two calls per receive. */
static void read_status(const void *memory, struct envelope *envelope)
{
    const MPI_Status *status = memory;
    envelope->source = status->MPI_SOURCE;
    envelope->tag = status->MPI_TAG;
#if defined(OPEN_MPI)
    envelope->bytes = status->_ucount;
    envelope->cancelled = status->_cancelled;
#else
    uint32_t high = (uint32_t)status->count_hi_and_cancelled;
    envelope->bytes = (uint64_t)(high >> 1) << 32 | (uint32_t)status->count_lo;
    envelope->cancelled = high & 1;
#endif
}

void ABI_FACTS(struct abi *abi, word (*address_of)(const char *))
{
    (void)address_of;
    *abi = (struct abi){
        .handle_bytes = sizeof(MPI_Comm),
        .status_bytes = sizeof(MPI_Status),
        .comm_world = HANDLE(MPI_COMM_WORLD),
        .comm_self = HANDLE(MPI_COMM_SELF),
        .comm_null = HANDLE(MPI_COMM_NULL),
        .type_null = HANDLE(MPI_DATATYPE_NULL),
        .in_place = (word)MPI_IN_PLACE,
        .status_ignore = (word)MPI_STATUS_IGNORE,
        .any_source = MPI_ANY_SOURCE,
        .any_tag = MPI_ANY_TAG,
        .proc_null = MPI_PROC_NULL,
        .root = MPI_ROOT,
        .undefined = MPI_UNDEFINED,
        .thread_multiple = MPI_THREAD_MULTIPLE,
        .cartesian = MPI_CART,
        .graph = MPI_GRAPH,
        .distributed_graph = MPI_DIST_GRAPH,
        .unsupported = MPI_ERR_UNSUPPORTED_OPERATION,
        .truncated = MPI_ERR_TRUNCATE,
        .read_status = read_status,
    };
}
