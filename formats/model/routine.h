/* Classifies an MPI function or a region by its name. Tracing tools disagree on the roles that they
 * store with it, so the name is the one thing that every reader can rely on. */
#ifndef FORMATS_MODEL_ROUTINE_H
#define FORMATS_MODEL_ROUTINE_H

#include "formats/model/step.h"

enum routine_role {
    ROLE_REGION, /* not MPI */
    ROLE_OTHER,
    ROLE_INIT,
    ROLE_FINALIZE,
    ROLE_MESSAGE,
    ROLE_POLL, /* Test* and the non-blocking probes */
    ROLE_PROBE,
    ROLE_COLLECTIVE,
    ROLE_ONE_SIDED,
    ROLE_FILE,
};

/* What a region means. For OpenMP and POSIX threads our recorder uses Score-P's names. */
enum construct {
    CONSTRUCT_NONE,
    CONSTRUCT_PARALLEL,
    CONSTRUCT_BODY, /* the compiler's function for a parallel region, with its source line */
    CONSTRUCT_TASK,
    CONSTRUCT_WAIT,        /* its time is no work, unless another region opens within it */
    CONSTRUCT_IO,          /* a POSIX or stdio call: IO_PREFIX and its family */
    CONSTRUCT_PHASE,       /* never in a file: analyzer/phases/marks.h makes it */
    CONSTRUCT_DEVICE_CALL, /* the host is in a function of a device's runtime */
};

enum device_call {
    DEVICE_CALL_NONE,
    DEVICE_CALL_OTHER,
    DEVICE_CALL_LAUNCH, /* of one kernel */
    DEVICE_CALL_GRAPH,  /* launches any amount of work */
    DEVICE_CALL_COPY,   /* this and the next launch one, and may wait for it */
    DEVICE_CALL_MEMSET,
    DEVICE_CALL_WAIT,
    DEVICE_CALL_POLL, /* asks whether work has ended */
};

/* device_calls.c */
enum device_call device_call_of(const char *name);

struct routine {
    uint8_t role;
    uint8_t collective; /* with ROLE_COLLECTIVE; with ROLE_INIT, COLLECTIVE_INIT if all take part */
    uint8_t send_mode;  /* MODE_SYNCHRONOUS, MODE_BUFFERED or 0 */
    bool immediate;     /* starts something and returns: Isend, Ibcast, Start */
    uint8_t construct;
    bool is_lock; /* a wait for one, which is recorded only if another thread holds it */
    bool resumes; /* a task that had begun before, and was suspended */
    uint8_t device_call;
    bool moves_data;   /* as the name of a kernel: it is one of NCCL's or RCCL's */
    bool is_anonymous; /* such as "!$omp for": all places with that directive share it */
};

#define IO_PREFIX "I/O "
#define BLOCKED_THREAD "blocked in the kernel" /* the wait of a thread that sleeps or blocks */
#define RESUMED_TASK "!$omp task (resumed)"

struct routine routine_classify(const char *name);

/* The routine for a function that another tool has recorded as file I/O, such as pwrite64. */
const char *routine_of_file_call(const char *function);

static inline bool routine_sounds_like_mpi(const char *name)
{
    return strncmp(name, "MPI_", 4) == 0 || strncmp(name, "MPIX_", 5) == 0;
}

/* A user's region may begin with the same prefix, so the whole name must be known. */
static inline bool routine_is_file_call(const char *name)
{
    static const char *const calls[] = {"open", "read", "write", "sync", "close", "other"};
    for (size_t i = 0;
         strncmp(name, IO_PREFIX, strlen(IO_PREFIX)) == 0 && i < sizeof calls / sizeof *calls; i++)
        if (strcmp(name + strlen(IO_PREFIX), calls[i]) == 0)
            return true;
    return false;
}

/* What to put before the name of a user's region, so that it is not taken for an MPI call, for file
 * I/O or for one of poptrace's own regions. */
static inline const char *routine_region_prefix(const char *name)
{
    return !*name || routine_sounds_like_mpi(name) || strncmp(name, "poptrace:", 9) == 0 ||
                   routine_is_file_call(name)
               ? "region "
               : "";
}

static inline bool collective_is_one_to_all(unsigned collective)
{
    return collective == COLLECTIVE_BCAST || collective == COLLECTIVE_SCATTER ||
           collective == COLLECTIVE_SCATTERV;
}

static inline bool collective_is_all_to_one(unsigned collective)
{
    return collective == COLLECTIVE_REDUCE || collective == COLLECTIVE_GATHER ||
           collective == COLLECTIVE_GATHERV;
}

static inline bool collective_counts_every_peer(unsigned collective)
{
    return collective == COLLECTIVE_ALLREDUCE || collective == COLLECTIVE_SCAN;
}

/* The size of the buffer that a member passes: what a user would call the collective's message. */
static inline uint64_t collective_payload(const struct op *op, uint32_t members)
{
    uint64_t larger = op->bytes > op->received_bytes ? op->bytes : op->received_bytes;
    if (collective_is_one_to_all(op->collective))
        return op->received_bytes ? op->received_bytes : op->bytes;
    if (collective_is_all_to_one(op->collective))
        return op->bytes ? op->bytes : op->received_bytes;
    switch (op->collective) {
    case COLLECTIVE_ALLREDUCE:
    case COLLECTIVE_ALLGATHER:
    case COLLECTIVE_ALLGATHERV:
        return larger / (members + !members);
    case COLLECTIVE_SCAN:
        return (op->bytes + op->received_bytes) / ((uint64_t)members + 1);
    case COLLECTIVE_EXSCAN:
        return members > 1 ? (op->bytes + op->received_bytes) / (members - 1) : 0;
    default:
        return op->bytes ? op->bytes : larger;
    }
}

#endif
