/* Each process lists the communicators that it belongs to, under handles of its own. Those rows are
 * joined into the trace's communicators, by the root of each and the number that the root gave it.
 */
#include "formats/nsight/run.h"

enum { RANK, TIME, HANDLE, POSITION, SIZE, ROOT, ROOTS_NUMBER, UNIQUE_ID };

#define COLUMNS "rank timestamp commHandle localRank size groupRoot groupRootUid commUid"

struct survey {
    const struct file_scan *scan;
    struct map process_of_rank; /* to index + 1 */
    struct map unidentified;    /* (process, size) to how many of its rows have no identity */
    uint32_t only_process;      /* of the file, or NO_ID if several call MPI */
};

static bool add_membership(void *context, const struct row *row)
{
    struct survey *survey = context;
    struct nsight_run *run = survey->scan->run;
    const int64_t *values = row->values;
    uint64_t place = map_get(&survey->process_of_rank, (uint64_t)values[RANK], 0);
    struct membership member = {.process = place ? (uint32_t)place - 1 : survey->only_process,
                                .comm = NO_ID,
                                .handle = values[values[HANDLE] == NO_VALUE ? UNIQUE_ID : HANDLE],
                                .made_ns = values[TIME],
                                .position = values[POSITION],
                                .size = values[SIZE],
                                .identity = {values[ROOT], values[ROOTS_NUMBER]}};
    if (member.process == NO_ID || member.size <= 0 || member.size > MAX_RANKS)
        return true;
    run->known_ranks = MAXIMUM(run->known_ranks, member.size);
    if (values[ROOT] == NO_VALUE && values[UNIQUE_ID] != NO_VALUE) {
        member.identity[1] = values[UNIQUE_ID];
    } else if (values[ROOT] == NO_VALUE) {
        /* Its members have made it in the same turn. If two of one size were made in that turn,
         * they have too many members together, and both stay unknown. */
        map_add(&survey->unidentified, member.process, (uint64_t)member.size, 1);
        member.identity[1] =
            (int64_t)map_get(&survey->unidentified, member.process, (uint64_t)member.size);
    }
    ARRAY_PUSH(&run->memberships, member);
    if (values[UNIQUE_ID] == NO_VALUE || values[UNIQUE_ID] == member.handle)
        return true;
    /* Calls may name it by either. */
    member.handle = values[UNIQUE_ID];
    ARRAY_PUSH(&run->memberships, member);
    return true;
}

bool communicators_survey(struct file_scan *scan)
{
    const struct nsight_run *run = scan->run;
    struct survey survey = {.scan = scan, .only_process = NO_ID};
    size_t calling = 0;
    for (size_t i = run->processes.count; i-- > 0 && run->processes.items[i].file == scan->file;) {
        const struct process *process = &run->processes.items[i];
        if (process->mpi_rank >= 0)
            map_put(&survey.process_of_rank, (uint64_t)process->mpi_rank, 0, i + 1);
        if (process->calls_mpi)
            survey.only_process = calling++ ? NO_ID : (uint32_t)i;
    }
    bool read =
        database_scan(scan->database, "MPI_COMMUNICATORS", COLUMNS, add_membership, &survey);
    map_free(&survey.process_of_rank);
    map_free(&survey.unidentified);
    return read;
}

static int by_identity(const struct membership *a, const struct membership *b)
{
    return a->size != b->size                 ? COMPARE(a->size, b->size)
           : a->identity[0] != b->identity[0] ? COMPARE(a->identity[0], b->identity[0])
                                              : COMPARE(a->identity[1], b->identity[1]);
}

static int by_position(const void *left, const void *right)
{
    const struct membership *a = left, *b = right;
    return by_identity(a, b)            ? by_identity(a, b)
           : a->position != b->position ? COMPARE(a->position, b->position)
                                        : COMPARE(a->process, b->process);
}

static int by_handle(const void *left, const void *right)
{
    const struct membership *a = left, *b = right;
    return a->process != b->process ? COMPARE(a->process, b->process)
           : a->handle != b->handle ? COMPARE(a->handle, b->handle)
                                    : COMPARE(a->made_ns, b->made_ns);
}

/* NO_ID unless the rows, which are in order, give each position one rank, and each rank one. */
static uint32_t join(struct nsight_run *run, const struct membership *rows, size_t count)
{
    struct trace *trace = run->trace;
    ARRAY(int32_t) members = {0};
    struct map seen = {0};
    bool whole = true;
    for (size_t i = 0; whole && i < count; i++) {
        if (i && by_position(&rows[i - 1], &rows[i]) == 0)
            continue;
        int32_t rank = run->processes.items[rows[i].process].rank;
        whole = rank >= 0 && rows[i].position == (int64_t)members.count &&
                !map_get(&seen, (uint64_t)rank, 0);
        map_put(&seen, (uint64_t)rank, 0, 1);
        ARRAY_PUSH(&members, rank);
    }
    uint32_t comm = NO_ID;
    if (whole && (int64_t)members.count == rows->size)
        comm = comms_add(&trace->comms,
                         (struct comm){comms_add_group(&trace->comms, members.items, members.count),
                                       NO_ID, trace->world});
    ARRAY_FREE(&members);
    map_free(&seen);
    return comm;
}

void communicators_define(struct nsight_run *run)
{
    struct trace *trace = run->trace;
    struct membership *rows = run->memberships.items;
    trace_find_world(trace);
    uint32_t self = comms_add(&trace->comms, (struct comm){NO_ID, NO_ID, NO_ID});
    ARRAY_SORT(&run->memberships, by_position);
    for (size_t first = 0, end = 0; first < run->memberships.count; first = end) {
        while (end < run->memberships.count && by_identity(&rows[first], &rows[end]) == 0)
            end++;
        uint32_t comm = rows[first].size == 1 ? self : join(run, &rows[first], end - first);
        for (size_t i = first; i < end; i++)
            rows[i].comm = comm;
    }
    ARRAY_SORT(&run->memberships, by_handle);
}

/* A handle is used again once it is freed, so the last row before the call counts. The first handle
 * of a process that has no row stands for MPI_COMM_WORLD, which the program does not make. */
uint32_t communicator_of(struct nsight_run *run, uint32_t process, int64_t handle, int64_t time_ns)
{
    const struct membership *rows = run->memberships.items,
                            key = {.process = process, .handle = handle, .made_ns = time_ns};
    size_t low = 0, high = run->memberships.count;
    if (handle == NO_VALUE)
        return NO_ID;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_handle(&rows[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low - (low > 0); i <= low && i < run->memberships.count; i++)
        if (rows[i].process == process && rows[i].handle == handle)
            return rows[i].comm;
    int64_t *world_handle = &run->processes.items[process].world_handle;
    *world_handle = *world_handle == NO_VALUE ? handle : *world_handle;
    return *world_handle == handle ? run->trace->world : NO_ID;
}
