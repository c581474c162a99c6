/* Identifies the application's MPI library, and binds the queries that the recorder puts to it. All
 * of those are local: none sends a message. */
#ifndef TRACER_MPI_LIBRARY_H
#define TRACER_MPI_LIBRARY_H

#include "common/error.h"
#include "tracer/mpi/abi.h"

#include <string.h>

/* Handles are words. A function writes only abi.handle_bytes of one, so zero it first. */
struct queries {
    int (*Initialized)(int *);
    int (*Comm_rank)(word, int *);
    int (*Comm_size)(word, int *);
    int (*Comm_test_inter)(word, int *);
    int (*Comm_group)(word, word *);
    int (*Comm_remote_group)(word, word *);
    int (*Comm_get_parent)(word *);
    int (*Comm_create_keyval)(int (*)(word, int, void *, void *, void *, int *),
                              int (*)(word, int, void *, void *), int *, void *);
    int (*Comm_set_attr)(word, int, void *);
    int (*Group_size)(word, int *);
    int (*Group_rank)(word, int *);
    int (*Group_translate_ranks)(word, int, const int *, word, int *);
    int (*Group_free)(word *);
    int (*Win_get_group)(word, word *);
    int (*Type_size_x)(word, int64_t *);
    int (*Query_thread)(int *);
    int (*Error_class)(int, int *);
    int (*Topo_test)(word, int *);
    int (*Cartdim_get)(word, int *);
    int (*Cart_shift)(word, int, int, int *, int *);
    int (*Graph_neighbors_count)(word, int, int *);
    int (*Graph_neighbors)(word, int, int, int *);
    int (*Dist_graph_neighbors_count)(word, int *, int *, int *);
    int (*Dist_graph_neighbors)(word, int, int *, int *, int, int *, int *);
    int (*Group_from_session_pset)(word, const char *, word *); /* NULL before MPI 4 */
};

extern struct abi abi;
extern struct queries mpi;

/* Fills `abi` and `mpi`, once `start_function` has started MPI. False if this build does not know
 * its ABI. */
bool library_identify(const void *start_function, struct error *error);

/* Afterwards: the start of what it says of itself, as in "Open MPI v4.1.4". */
const char *library_name(void);

/* An int handle arrives with anything in the upper half of its word. */
static inline word handle_of(word argument)
{
    return abi.handle_bytes == sizeof(word) ? argument : (uint32_t)argument;
}

static inline word handle_at(const void *handles, size_t index)
{
    return abi.handle_bytes == sizeof(word) ? ((const word *)handles)[index]
                                            : ((const uint32_t *)handles)[index];
}

#endif
