/* What `info` says about a trace. The strings belong to the trace, or to `texts`. */
#ifndef ANALYZER_RESULTS_SUMMARY_H
#define ANALYZER_RESULTS_SUMMARY_H

#include "formats/model/device_work.h"

/* Of a routine or of a call site. */
struct use {
    const char *name;
    uint64_t count;
    double time_s; /* summed over threads; of MPI calls only */
};

typedef ARRAY(struct use) use_list;

struct rank_summary {
    const char *node, *binding, *last_call; /* empty where unknown */
    double last_call_s;
    bool present;
};

struct summary {
    const char *path, *format, *producer, *command, *date, *cpu_name, *mpi_library;
    size_t threads, nodes;
    double duration_s;
    uint64_t calls, records;
    double collectives, messages, unmatched_messages; /* NAN if unknown */
    double size_bytes, samples;
    double growth_bytes_per_rank_s, max_size_bytes_per_rank_s; /* NAN if unknown */
    size_t devices, streams;
    uint64_t work[WORK_KINDS];
    bool complete;
    const struct names *counters, *warnings;
    ARRAY(struct rank_summary) ranks;
    use_list mpi_calls, regions,
        sites; /* by time, then by count. A site is a call's innermost frame */
    struct names texts;
};

#endif
