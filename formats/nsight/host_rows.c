/* The second scan of an export, for the host: turns the rows of runtime calls, NVTX ranges and MPI
 * calls into records of their threads. */
#include "formats/nsight/run.h"

#include "common/text.h"

#define RUNTIME_COLUMNS "start end globalTid nameId correlationId"
#define MPI_COLUMNS "start end globalTid textId requestHandle commHandle commUid size "

enum { NAME = COLUMN_OWNER + 1, REQUEST, CORRELATION = REQUEST, COMM, COMM_ID, SIZE, PEER, DETAIL };

static uint64_t sort_value(int64_t value)
{
    return (uint64_t)CLAMP(value, 0, MAX_SORT_VALUE);
}

/* A range must not be taken for an MPI call, a call of the runtime or an OpenMP construct. */
static uint32_t add_range(struct trace *trace, const char *text)
{
    char name[MAX_NAME_BYTES];
    TEXT_PRINT(name, "%s%s",
               routine_classify(text).construct ? "region " : routine_region_prefix(text), text);
    return trace_add_routine(trace, name);
}

/* cudaLaunchKernel_v7000 and cudaMemcpy_ptds_v7000 are cudaLaunchKernel and cudaMemcpy. */
static uint32_t add_runtime_call(struct trace *trace, const char *text)
{
    char name[MAX_NAME_BYTES];
    TEXT_PRINT(name, "%s%s", routine_region_prefix(text), text);
    for (char *suffix; (suffix = strrchr(name, '_')) && suffix > name; *suffix = '\0') {
        bool is_version =
            suffix[1] == 'v' && suffix[2] && !suffix[2 + strspn(suffix + 2, "0123456789")];
        if (!is_version && strcmp(suffix, "_ptsz") != 0 && strcmp(suffix, "_ptds") != 0)
            break;
    }
    return trace_add_routine(trace, name);
}

static uint32_t add_mpi_call(struct trace *trace, const char *text)
{
    char name[MAX_NAME_BYTES];
    TEXT_PRINT(name, "%s%s", routine_sounds_like_mpi(text) ? "" : "MPI_", *text ? text : "unknown");
    return trace_add_routine(trace, name);
}

static uint32_t routine_of_call(struct file_scan *scan, int64_t name)
{
    struct map_entry *entry = map_place(&scan->routines, (uint64_t)name, 0);
    if (!entry->value)
        map_fill(&scan->routines, entry,
                 1 + (uint64_t)(scan->table == TABLE_RUNTIME ? add_runtime_call : add_mpi_call)(
                         scan->run->trace, database_string(scan->database, name)));
    return (uint32_t)entry->value - 1;
}

/* Gives the record the row's communicator and peer, which is a rank in that. False if the trace
 * does not have them. */
static bool set_envelope(struct nsight_run *run, const struct host_thread *thread,
                         const struct row *row, int32_t peer, struct sort_record *record)
{
    const int64_t *values = row->values;
    struct op op = {.kind = peer == PEER_NONE ? OP_COLLECTIVE : OP_SEND, .peer = peer};
    op.comm =
        communicator_of(run, thread->process, values[values[COMM] == NO_VALUE ? COMM_ID : COMM],
                        values[COLUMN_START]);
    if (op.comm == NO_ID ||
        (peer != PEER_NONE &&
         !comm_peer_to_world(&run->trace->comms, run->processes.items[thread->process].rank, &op)))
        return false;
    record->values[VALUE_ENVELOPE] = (uint64_t)op.comm << PEER_BITS | (uint32_t)(op.peer + 1);
    record->values[VALUE_BYTES] = sort_value(values[SIZE]);
    return true;
}

static void keep_first(const char **reason, const char *text)
{
    *reason = *reason ? *reason : text;
}

#define NO_PARAMETERS "the export does not give the peers and communicators of MPI calls"
#define UNKNOWN_COMM "the export does not give the members of every communicator"

/* MPI_Sendrecv has a row for its send, and then one for its receive. A negative peer is
 * MPI_PROC_NULL or MPI_ANY_SOURCE, whose numbers differ between libraries. */
static void describe_message(struct nsight_run *run, const struct host_thread *thread,
                             const struct row *row, bool continues, struct sort_record *record)
{
    uint64_t routine = record->values[VALUE_ROUTINE];
    const char *name = names_text(&run->trace->routine_names, routine);
    if (run->trace->routines.items[routine].role != ROLE_MESSAGE)
        return;
    bool exchanges = strstr(name, "endrecv"),
         receives = exchanges ? continues : strcasestr(name, "recv") != NULL;
    int32_t peer = (int32_t)row->values[PEER], tag = (int32_t)row->values[DETAIL];
    run->unpaired_exchanges += !exchanges ? 0 : continues ? UINT64_MAX : 1;
    if (row->values[PEER] == NO_VALUE || row->values[DETAIL] == NO_VALUE) {
        keep_first(&run->no_messages, NO_PARAMETERS);
    } else if (peer < 0 || tag < 0) {
        run->open_receives += receives;
    } else if (set_envelope(run, thread, row, peer, record)) {
        record->kind = receives ? HOST_RECEIVE : HOST_SEND;
        record->values[VALUE_DETAIL] = (uint64_t)tag;
        ++*(receives ? &run->receives : &run->sends);
    } else {
        keep_first(&run->no_messages, UNKNOWN_COMM);
    }
}

static void describe_collective(struct nsight_run *run, const struct host_thread *thread,
                                const struct row *row, struct sort_record *record)
{
    const struct routine *routine = &run->trace->routines.items[record->values[VALUE_ROUTINE]];
    if (routine->role != ROLE_COLLECTIVE)
        return;
    bool rooted = collective_is_one_to_all(routine->collective) ||
                  collective_is_all_to_one(routine->collective);
    int32_t root = rooted ? (int32_t)row->values[PEER] : PEER_NONE;
    if (routine->collective == COLLECTIVE_NEIGHBOUR)
        keep_first(&run->no_collectives, "the export does not give the neighbours of a collective");
    else if (rooted && (row->values[PEER] == NO_VALUE || root < 0))
        keep_first(&run->no_collectives, "the export does not give the root of every collective");
    else if (!set_envelope(run, thread, row, root, record))
        keep_first(&run->no_collectives, UNKNOWN_COMM);
    else
        record->kind = HOST_COLLECTIVE;
    record->values[VALUE_DETAIL] = sort_value(row->values[DETAIL]);
}

/* A call on several requests has a row for each, whether or not it completed that one. */
static void describe_request(struct nsight_run *run, const struct row *row, bool continues,
                             struct sort_record *record)
{
    const char *name = names_text(&run->trace->routine_names, record->values[VALUE_ROUTINE]);
    bool chooses = strcmp(name, "MPI_Waitany") == 0 || strcmp(name, "MPI_Waitsome") == 0;
    if (chooses && continues)
        keep_first(&run->no_messages, "the export does not say which requests an MPI_Waitany or "
                                      "MPI_Waitsome completed");
    else if (row->values[REQUEST] != NO_VALUE)
        record->kind = HOST_REQUEST;
}

/* For a call from a table that has no parameters. */
static void describe_bare_call(struct nsight_run *run, const struct sort_record *record)
{
    unsigned role = run->trace->routines.items[record->values[VALUE_ROUTINE]].role;
    if (role == ROLE_MESSAGE || role == ROLE_COLLECTIVE)
        keep_first(role == ROLE_MESSAGE ? &run->no_messages : &run->no_collectives, NO_PARAMETERS);
}

static void describe_mpi_call(struct file_scan *scan, struct host_thread *thread,
                              const struct row *row, struct sort_record *record)
{
    bool continues = thread->last_mpi_ns == record->time_ns;
    int64_t request = row->values[REQUEST];
    thread->last_mpi_ns = record->time_ns;
    record->kind = HOST_MPI;
    record->values[VALUE_REQUEST] =
        request == NO_VALUE ? 0 : 1 + (uint64_t)request % (uint64_t)MAX_SORT_VALUE;
    if (scan->table == TABLE_MESSAGES)
        describe_message(scan->run, thread, row, continues, record);
    else if (scan->table == TABLE_COLLECTIVES)
        describe_collective(scan->run, thread, row, record);
    else if (scan->table == TABLE_REQUESTS)
        describe_request(scan->run, row, continues, record);
    else
        describe_bare_call(scan->run, record);
}

static bool add_row(void *context, const struct row *row)
{
    struct file_scan *scan = context;
    struct nsight_run *run = scan->run;
    uint64_t place = map_get(&run->thread_of_id, scan->file, (uint64_t)row->values[COLUMN_OWNER]);
    int kind = scan->table == TABLE_RANGES ? range_kind(scan, row) : HOST_DEVICE_CALL;
    struct host_thread *thread = place ? &run->threads.items[place - 1] : NULL;
    struct interval time;
    if (kind < 0 || !thread || thread->thread == NO_ID || !row_trace_times(scan, row, &time))
        return true;
    struct sort_record *record =
        external_sort_add(&run->host, thread->thread, scan->database->error);
    if (!record)
        return false;
    /* A range that was never popped lasts as long as its thread. */
    if (kind == HOST_RANGE && row->values[COLUMN_END] == NO_VALUE)
        time.to_ns = MAXIMUM(time.to_ns, run->lives.items[thread->thread].to_ns);
    *record = (struct sort_record){
        time.from_ns, (uint32_t)kind, SORT_VALUES, {(uint64_t)(time.to_ns - time.from_ns)}};
    record->values[VALUE_ROUTINE] =
        scan->table != TABLE_RANGES
            ? routine_of_call(scan, row->values[NAME])
            : (kind == HOST_MPI ? add_mpi_call : add_range)(run->trace, range_name(scan, row));
    if (scan->table == TABLE_RUNTIME)
        record->values[VALUE_CORRELATION] = sort_value(row->values[CORRELATION]);
    else if (scan->table != TABLE_RANGES)
        describe_mpi_call(scan, thread, row, record);
    else if (kind == HOST_MPI)
        describe_bare_call(run, record);
    return true;
}

bool host_rows_scan(struct file_scan *scan)
{
    static const char *const columns[TABLE_KERNELS] = {
        [TABLE_RUNTIME] = RUNTIME_COLUMNS,
        [TABLE_RANGES] = RANGE_COLUMNS,
        [TABLE_MESSAGES] = MPI_COLUMNS "remoteRank tag",
        [TABLE_COLLECTIVES] = MPI_COLUMNS "rootRank recvSize",
        [TABLE_REQUESTS] = MPI_COLUMNS,
        [TABLE_OTHER_MPI] = MPI_COLUMNS};
    for (scan->table = 0; scan->table < TABLE_KERNELS; scan->table++) {
        map_clear(&scan->routines);
        if (!database_scan(scan->database, table_name(scan->table), columns[scan->table], add_row,
                           scan))
            return false;
    }
    return true;
}
