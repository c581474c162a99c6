/* The first scan of an export: which processes and threads have events, and when. */
#include "formats/nsight/run.h"

#define NEVER ((struct interval){INT64_MAX, INT64_MIN})

static void widen(struct interval *interval, struct interval time)
{
    interval->from_ns = MINIMUM(interval->from_ns, time.from_ns);
    interval->to_ns = MAXIMUM(interval->to_ns, time.to_ns);
}

static uint32_t add_process(const struct file_scan *scan, int64_t global_id)
{
    struct nsight_run *run = scan->run;
    struct map_entry *entry = map_place(&run->process_of_id, scan->file, process_id(global_id));
    if (!entry->value) {
        ARRAY_PUSH(&run->processes, (struct process){.file = scan->file,
                                                     .id = process_id(global_id),
                                                     .time = NEVER,
                                                     .mpi_rank = -1,
                                                     .rank = -1,
                                                     .main_thread = NO_ID,
                                                     .world_handle = NO_VALUE});
        map_fill(&run->process_of_id, entry, run->processes.count);
    }
    return (uint32_t)entry->value - 1;
}

static struct host_thread *add_thread(const struct file_scan *scan, uint32_t process,
                                      int64_t global_id)
{
    struct nsight_run *run = scan->run;
    struct map_entry *entry = map_place(&run->thread_of_id, scan->file, (uint64_t)global_id);
    if (!entry->value) {
        ARRAY_PUSH(&run->threads, (struct host_thread){process, NO_ID, NEVER, INT64_MAX, NO_TIME});
        map_fill(&run->thread_of_id, entry, run->threads.count);
    }
    return &run->threads.items[entry->value - 1];
}

static bool within_limits(const struct file_scan *scan)
{
    const struct nsight_run *run = scan->run;
    return trace_admits_threads(run->trace, MAXIMUM(run->threads.count, run->processes.count),
                                scan->database->error);
}

static bool survey_event(void *context, const struct row *row)
{
    const struct file_scan *scan = context;
    struct nsight_run *run = scan->run;
    int kind = scan->table == TABLE_RANGES    ? range_kind(scan, row)
               : scan->table == TABLE_RUNTIME ? HOST_DEVICE_CALL
                                              : HOST_MPI;
    struct interval time;
    if (kind < 0)
        return true;
    if (!row_times(row, &time)) {
        run->damaged_rows++;
        return true;
    }
    uint32_t index = add_process(scan, row->values[COLUMN_OWNER]);
    struct process *process = &run->processes.items[index];
    widen(&process->time, time);
    widen(&run->files.items[scan->file].time, time);
    process->uses_device |= scan->table == TABLE_RUNTIME || scan->table >= TABLE_KERNELS;
    if (scan->table >= TABLE_KERNELS)
        return within_limits(scan);
    struct host_thread *thread = add_thread(scan, index, row->values[COLUMN_OWNER]);
    widen(&thread->time, time);
    thread->device_calls += kind == HOST_DEVICE_CALL;
    process->calls_mpi |= kind == HOST_MPI;
    if (kind == HOST_MPI)
        thread->first_mpi_ns = MINIMUM(thread->first_mpi_ns, time.from_ns);
    /* A peer shows that the run has that rank, whether or not its file is among these. */
    int64_t peer = scan->table == TABLE_MESSAGES ? row->values[COLUMN_OWNER + 1] : -1;
    if (peer >= run->known_ranks && peer < MAX_RANKS)
        run->known_ranks = peer + 1;
    return within_limits(scan);
}

static bool survey_rank(void *context, const struct row *row)
{
    const struct file_scan *scan = context;
    struct process *process = process_of(scan->run, scan->file, row->values[0]);
    if (process && row->values[1] >= 0 && row->values[1] < MAX_RANKS)
        process->mpi_rank = row->values[1];
    return true;
}

bool survey_events(struct file_scan *scan)
{
    struct export_file *file = &scan->run->files.items[scan->file];
    file->time = NEVER;
    for (enum table_kind table = TABLE_MESSAGES; table <= TABLE_OTHER_MPI; table++)
        file->has_mpi_tables |= database_has(scan->database, table_name(table));
    for (scan->table = 0; scan->table < TABLE_KINDS; scan->table++) {
        const char *columns = scan->table == TABLE_RANGES    ? RANGE_COLUMNS
                              : scan->table >= TABLE_KERNELS ? "start end globalPid"
                                                             : "start end globalTid remoteRank";
        if (!database_scan(scan->database, table_name(scan->table), columns, survey_event, scan))
            return false;
    }
    if (file->time.from_ns <= file->time.to_ns)
        return database_scan(scan->database, "MPI_RANKS", "globalTid rank", survey_rank, scan);
    return FAIL(scan->database->error, "%s",
                database_has(scan->database, "StringIds")
                    ? "it has no CUDA, MPI or NVTX events; record with nsys profile "
                      "--trace=cuda,mpi,nvtx"
                    : "this SQLite file is not an export of Nsight Systems");
}
