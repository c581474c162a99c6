/* What `info` says about a trace. The strings belong to the trace. */
#ifndef ANALYZER_RESULTS_SUMMARY_H
#define ANALYZER_RESULTS_SUMMARY_H

#include "formats/model/trace.h"

struct routine_use {
    const char *name;
    uint64_t count;
    double time_s; /* summed over threads; of MPI calls only */
};

typedef ARRAY(struct routine_use) routine_uses;

struct site_use {
    const char *site;
    uint64_t count;
};

struct rank_summary {
    const char *node, *binding, *last_call; /* empty where unknown */
    double last_call_s;
    bool present;
};

struct summary {
    const char *path, *format, *producer, *command;
    size_t threads, nodes;
    double duration_s;
    uint64_t calls, records, collectives;
    double messages, unmatched_messages; /* NAN if unknown */
    double size_bytes;
    double growth_bytes_per_rank_s, max_size_bytes_per_rank_s; /* NAN if unknown */
    bool complete;
    const struct names *counters, *warnings;
    ARRAY(struct rank_summary) ranks;
    routine_uses mpi_calls, regions; /* by time, and by count */
    ARRAY(struct site_use) sites;    /* by count */
};

#endif
