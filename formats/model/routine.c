#include "formats/model/routine.h"

#include "common/array.h"
#include "common/text.h"

#include <string.h>
#include <strings.h>

/* Without MPI_, in the order of enum collective. */
static const char *const collective_names[COLLECTIVE_CREATE] = {
    "Barrier",
    "Bcast",
    "Gather",
    "Gatherv",
    "Scatter",
    "Scatterv",
    "Allgather",
    "Allgatherv",
    "Alltoall",
    "Alltoallv",
    "Alltoallw",
    "Allreduce",
    "Reduce",
    "Reduce_scatter",
    "Scan",
    "Exscan",
    "Reduce_scatter_block",
};

/* The first match counts. A name that ends in a star is a prefix. */
static const struct {
    const char *name;
    struct routine routine;
} rules[] = {
    {"Init", {ROLE_INIT, COLLECTIVE_INIT, 0, false}},
    {"Init_thread", {ROLE_INIT, COLLECTIVE_INIT, 0, false}},
    {"Session_init", {ROLE_INIT, 0, 0, false}},
    {"Finalize", {ROLE_FINALIZE, 0, 0, false}},
    {"Session_finalize", {ROLE_FINALIZE, 0, 0, false}},
    {"Test_cancelled", {ROLE_OTHER, 0, 0, false}},
    {"Test*", {ROLE_POLL, 0, 0, false}},
    {"Iprobe", {ROLE_POLL, 0, 0, false}},
    {"Improbe", {ROLE_POLL, 0, 0, true}},
    {"Win_test", {ROLE_POLL, 0, 0, false}},
    {"Parrived", {ROLE_POLL, 0, 0, false}},
    {"Request_get_status*", {ROLE_POLL, 0, 0, false}},
    {"Probe", {ROLE_PROBE, 0, 0, false}},
    {"Mprobe", {ROLE_PROBE, 0, 0, false}},
    {"Ssend*", {ROLE_MESSAGE, 0, MODE_SYNCHRONOUS, false}},
    {"Issend*", {ROLE_MESSAGE, 0, MODE_SYNCHRONOUS, true}},
    {"Bsend*", {ROLE_MESSAGE, 0, MODE_BUFFERED, false}},
    {"Ibsend*", {ROLE_MESSAGE, 0, MODE_BUFFERED, true}},
    {"Send*", {ROLE_MESSAGE, 0, 0, false}},
    {"Rsend*", {ROLE_MESSAGE, 0, 0, false}},
    {"Recv*", {ROLE_MESSAGE, 0, 0, false}},
    {"Mrecv*", {ROLE_MESSAGE, 0, 0, false}},
    {"Isend*", {ROLE_MESSAGE, 0, 0, true}},
    {"Irsend*", {ROLE_MESSAGE, 0, 0, true}},
    {"Irecv*", {ROLE_MESSAGE, 0, 0, true}},
    {"Imrecv*", {ROLE_MESSAGE, 0, 0, true}},
    {"Start*", {ROLE_OTHER, 0, 0, true}},
    {"Neighbor_*", {ROLE_COLLECTIVE, COLLECTIVE_NEIGHBOUR, 0, false}},
    {"Ineighbor_*", {ROLE_COLLECTIVE, COLLECTIVE_NEIGHBOUR, 0, true}},
    {"File_*", {ROLE_FILE, 0, 0, false}},
    {"Put*", {ROLE_ONE_SIDED, 0, 0, false}},
    {"Get", {ROLE_ONE_SIDED, 0, 0, false}},
    {"Get_c", {ROLE_ONE_SIDED, 0, 0, false}},
    {"Accumulate*", {ROLE_ONE_SIDED, 0, 0, false}},
    {"Get_accumulate*", {ROLE_ONE_SIDED, 0, 0, false}},
    {"Rput*", {ROLE_ONE_SIDED, 0, 0, true}},
    {"Rget*", {ROLE_ONE_SIDED, 0, 0, true}},
    {"Raccumulate*", {ROLE_ONE_SIDED, 0, 0, true}},
    {"Fetch_and_op", {ROLE_ONE_SIDED, 0, 0, false}},
    {"Compare_and_swap", {ROLE_ONE_SIDED, 0, 0, false}},
};

static bool matches(const char *name, const char *pattern)
{
    size_t length = strlen(pattern);
    if (pattern[length - 1] == '*')
        return strncasecmp(name, pattern, length - 1) == 0;
    return strcasecmp(name, pattern) == 0;
}

static bool names_collective(const char *name, const char *collective)
{
    size_t length = strlen(collective);
    return strncasecmp(name, collective, length) == 0 &&
           (!name[length] || strcmp(name + length, "_c") == 0);
}

static bool names_lock(const char *name)
{
    static const char *const locks[] = {"!$omp critical", "!$omp ordered", "omp_set_lock",
                                        "omp_set_nest_lock", "pthread_mutex_lock"};
    for (size_t i = 0; i < COUNT_OF(locks); i++)
        if (text_starts(name, locks[i]))
            return !strstr(name, " sblock");
    return false;
}

/* The name may be mangled, or begin with its type. */
static bool names_collective_kernel(const char *name)
{
    return text_starts(name, "nccl") || text_starts(name, "rccl") || strstr(name, "ncclKernel") ||
           strstr(name, "ncclDevKernel");
}

const char *routine_of_file_call(const char *function)
{
    static const struct {
        const char *part, *routine;
    } families[] = {
        {"open", IO_PREFIX "open"},    {"creat", IO_PREFIX "open"}, {"close", IO_PREFIX "close"},
        {"sync", IO_PREFIX "sync"},    {"flush", IO_PREFIX "sync"}, {"write", IO_PREFIX "write"},
        {"printf", IO_PREFIX "write"}, {"put", IO_PREFIX "write"},  {"read", IO_PREFIX "read"},
        {"scanf", IO_PREFIX "read"},   {"getc", IO_PREFIX "read"},  {"gets", IO_PREFIX "read"}};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strstr(function, families[i].part))
            return families[i].routine;
    return IO_PREFIX "other";
}

static uint8_t construct_of(const char *name)
{
    static const char *const waits[] = {"!$omp barrier",
                                        "!$omp implicit barrier",
                                        "!$omp ibarrier",
                                        "!$omp taskwait",
                                        "!$omp wait_",
                                        "!$omp flush",
                                        "!$omp create task",
                                        "!$omp fork",
                                        "!$omp idle",
                                        "pthread_join",
                                        "pthread_cond_wait",
                                        "pthread_cond_timedwait",
                                        "pthread_barrier_wait",
                                        "pthread_exit",
                                        "sem_wait",
                                        BLOCKED_THREAD};
    if (routine_is_file_call(name))
        return CONSTRUCT_IO;
    if (device_call_of(name))
        return CONSTRUCT_DEVICE_CALL;
    if (names_lock(name))
        return CONSTRUCT_WAIT;
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (text_starts(name, waits[i]) && !strstr(name, " sblock"))
            return CONSTRUCT_WAIT;
    if (text_starts(name, "!$omp task") && strchr(" @", name[strlen("!$omp task")]))
        return CONSTRUCT_TASK;
    return text_starts(name, "!$omp parallel") ? CONSTRUCT_PARALLEL
           : text_starts(name, "!$omp body")   ? CONSTRUCT_BODY
                                               : CONSTRUCT_NONE;
}

struct routine routine_classify(const char *name)
{
    if (!routine_sounds_like_mpi(name))
        return (struct routine){.role = ROLE_REGION,
                                .construct = construct_of(name),
                                .is_lock = names_lock(name),
                                .resumes = strcmp(name, RESUMED_TASK) == 0,
                                .device_call = (uint8_t)device_call_of(name),
                                .moves_data = names_collective_kernel(name),
                                .is_anonymous = text_starts(name, "!$omp") && !strchr(name, '@')};
    name = strchr(name, '_') + 1;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (matches(name, rules[i].name))
            return rules[i].routine;
    bool immediate = name[0] == 'I';
    for (unsigned i = 0; i < COLLECTIVE_CREATE; i++)
        if (names_collective(name + immediate, collective_names[i]))
            return (struct routine){ROLE_COLLECTIVE, (uint8_t)i, 0, immediate};
    return (struct routine){.role = ROLE_OTHER};
}
