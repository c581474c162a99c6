/* Where a run's time and bytes go: by MPI call, message size, pair of ranks, region and call path.
 * Sums are over all threads. It does not refer to the trace. */
#ifndef ANALYZER_RESULTS_PROFILE_H
#define ANALYZER_RESULTS_PROFILE_H

#include "simulator/replay/focus.h"

struct call_profile {
    const char *name;
    double count, time_ns;
    double bytes, sized; /* the second counts the messages or collectives that carried them */
    double instances, transfer_ns, waiting_ns; /* see struct completed_collective */
};

struct size_bin {
    double messages, bytes, send_ns, receive_ns;
};

struct region_profile {
    const char *name; /* of a call path, with " > " between its regions */
    double visits, inclusive_ns, exclusive_ns, mpi_ns; /* MPI time counts as inclusive alone */
};

typedef ARRAY(struct region_profile) region_list;

/* Bin 0 has the empty messages, and bin N those from 2^(N - 1) bytes. */
enum { SIZE_BINS = 65, MOST_MATRIX_SIDE = 256 };

struct profile {
    struct names names;
    ARRAY(struct call_profile) calls; /* by falling time */
    double mpi_ns;
    struct size_bin sizes[SIZE_BINS];
    size_t side, ranks_per_cell;
    struct matrix_cell {
        double messages, bytes;
    } * matrix;                 /* sender * side + receiver */
    region_list regions, paths; /* by falling inclusive time */
};

#endif
