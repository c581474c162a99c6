/* What both scans of an export know of its tables of events. */
#include "formats/nsight/run.h"

const char *table_name(enum table_kind table)
{
    static const char *const names[TABLE_KINDS] = {[TABLE_RUNTIME] = "CUPTI_ACTIVITY_KIND_RUNTIME",
                                                   [TABLE_RANGES] = "NVTX_EVENTS",
                                                   [TABLE_MESSAGES] = "MPI_P2P_EVENTS",
                                                   [TABLE_COLLECTIVES] = "MPI_COLLECTIVES_EVENTS",
                                                   [TABLE_REQUESTS] = "MPI_START_WAIT_EVENTS",
                                                   [TABLE_OTHER_MPI] = "MPI_OTHER_EVENTS",
                                                   [TABLE_KERNELS] = "CUPTI_ACTIVITY_KIND_KERNEL",
                                                   [TABLE_GRAPHS] =
                                                       "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
                                                   [TABLE_COPIES] = "CUPTI_ACTIVITY_KIND_MEMCPY",
                                                   [TABLE_MEMSETS] = "CUPTI_ACTIVITY_KIND_MEMSET"};
    return names[table];
}

/* What had not ended when the profiler stopped has no end. */
bool row_times(const struct row *row, struct interval *time)
{
    const int64_t *values = row->values;
    *time = (struct interval){values[COLUMN_START],
                              values[values[COLUMN_END] == NO_VALUE ? COLUMN_START : COLUMN_END]};
    return time->from_ns >= -MAX_SPAN_NS && time->from_ns <= time->to_ns &&
           time->to_ns <= MAX_TIME_NS;
}

bool row_trace_times(const struct file_scan *scan, const struct row *row, struct interval *time)
{
    const struct export_file *file = &scan->run->files.items[scan->file];
    if (!row_times(row, time))
        return false;
    time->from_ns += file->shift_ns;
    time->to_ns += file->shift_ns;
    return time->from_ns >= 0 && time->to_ns <= MAX_SPAN_NS;
}

const char *range_name(const struct file_scan *scan, const struct row *row)
{
    const char *registered = database_string(scan->database, row->values[RANGE_TEXT_ID]);
    return *registered ? registered : row_text(row, RANGE_TEXT);
}

/* Older releases have no tables for MPI, and keep its calls as ranges in a domain of their own. */
int range_kind(const struct file_scan *scan, const struct row *row)
{
    enum { PUSH_POP = 59, START_END = 60, IMPORTED_PUSH_POP = 70, IMPORTED_START_END = 71 };
    int64_t type = row->values[RANGE_TYPE];
    if (type == START_END || type == IMPORTED_START_END)
        return HOST_LOOSE_RANGE;
    if (type != PUSH_POP && type != IMPORTED_PUSH_POP)
        return -1;
    const char *name = range_name(scan, row);
    bool is_mpi = !scan->run->files.items[scan->file].has_mpi_tables &&
                  row->values[RANGE_DOMAIN] > 0 && routine_sounds_like_mpi(name) &&
                  !strchr(name, ' ');
    return is_mpi ? HOST_MPI : HOST_RANGE;
}
