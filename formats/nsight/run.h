/* The exports of one run, and the stages in which they are read:
 *
 * 1. survey.c finds the processes and threads of each file.
 * 2. ranks.c makes ranks of them, and puts all on one clock. communicators.c joins their
 *    communicators.
 * 3. host_rows.c, samples.c and device_rows.c scan each file again, into an external sort each.
 * 4. threads.c makes steps of the first two, and device_rows.c makes work of the third. */
#ifndef FORMATS_NSIGHT_RUN_H
#define FORMATS_NSIGHT_RUN_H

#include "formats/model/external_sort.h"
#include "formats/model/loading.h"
#include "formats/nsight/database.h"

struct export_file {
    char *path;
    int64_t session_ns;   /* since 1970, when its times begin; 0 if unknown */
    int64_t shift_ns;     /* takes its times to those of the trace */
    struct interval time; /* of its events, on its own clock */
    uint32_t node;        /* an id in trace.texts */
    bool has_mpi_tables;
    /* What the launcher's variables say of the process that was profiled; -1 and 0 if nothing. */
    int64_t launcher_rank, launcher_ranks;
};

struct process {
    uint32_t file;
    uint64_t id; /* see process_id */
    struct interval time;
    int64_t mpi_rank; /* or -1 */
    bool calls_mpi, uses_device;
    int32_t rank;         /* in the trace; -1 if it is left out */
    uint32_t main_thread; /* in run.threads, or NO_ID */
    int64_t world_handle; /* see communicator_of */
};

struct host_thread {
    uint32_t process;
    uint32_t thread; /* in the trace, or NO_ID */
    struct interval time;
    int64_t first_mpi_ns, last_mpi_ns; /* when its first call, and the last one scanned, began */
    uint64_t device_calls;
};

/* One process's row for a communicator. */
struct membership {
    uint32_t process;
    uint32_t comm; /* in the trace, or NO_ID */
    int64_t handle, made_ns, position, size;
    int64_t identity[2]; /* the same in all members */
};

/* The kinds of record in run.host. Their values begin with the length and the routine. */
enum {
    HOST_RANGE,       /* pushed and popped */
    HOST_LOOSE_RANGE, /* started and ended, which need not nest */
    HOST_MPI,         /* a call has one or more of this and the next four */
    HOST_SEND,        /* these three go on with the values below */
    HOST_RECEIVE,
    HOST_COLLECTIVE,
    HOST_REQUEST,     /* one that the call starts or waits for, in VALUE_REQUEST */
    HOST_DEVICE_CALL, /* its correlation id */
};

enum {
    VALUE_LENGTH,
    VALUE_ROUTINE,
    VALUE_REQUEST, /* 0 for none */
    VALUE_CORRELATION = VALUE_REQUEST,
    VALUE_ENVELOPE, /* communicator << PEER_BITS | peer + 1 */
    VALUE_BYTES,
    VALUE_DETAIL, /* a tag, or the bytes that a collective receives */
};

enum { PEER_BITS = 24 };

#define MAX_SORT_VALUE ((INT64_C(1) << 56) - 1)

struct nsight_run {
    struct trace *trace;
    ARRAY(struct export_file) files;
    ARRAY(struct process) processes;
    ARRAY(struct host_thread) threads;
    struct map process_of_id, thread_of_id; /* (file, the file's id) to index + 1 */
    ARRAY(struct membership) memberships;
    int64_t known_ranks;          /* the run had at least as many */
    bool is_partial;              /* some of them are in none of the files */
    ARRAY(struct interval) lives; /* of each thread of the trace */

    struct external_sort host;     /* a stream for each thread of the trace */
    struct external_sort samples;  /* the same; the only value is the site */
    struct external_sort launches; /* one for each rank: see device_rows.c */
    /* Why the ops of these kinds are left out, or NULL. */
    const char *no_messages, *no_collectives;
    uint64_t sends, receives, open_receives; /* the last name no source or tag */
    uint64_t unpaired_exchanges;             /* MPI_Sendrecv with only one of its two rows */
    uint64_t damaged_rows, shortened_ranges;
    uint32_t first_shortened; /* its routine */
};

/* A global id has 16 bits for the machine, and 24 each for the process and the thread. */
static inline uint64_t process_id(int64_t global_id)
{
    return global_id == NO_VALUE ? 0 : (uint64_t)global_id >> 24;
}

static inline struct process *process_of(const struct nsight_run *run, uint32_t file,
                                         int64_t global_id)
{
    uint64_t place = map_get(&run->process_of_id, file, process_id(global_id));
    return place ? &run->processes.items[place - 1] : NULL;
}

/* What the columns of all tables of events begin with. */
enum { COLUMN_START, COLUMN_END, COLUMN_OWNER };

/* The tables of events, and whose they are. */
enum table_kind {
    TABLE_RUNTIME,
    TABLE_RANGES,
    TABLE_MESSAGES,
    TABLE_COLLECTIVES,
    TABLE_REQUESTS,
    TABLE_OTHER_MPI,
    TABLE_KERNELS, /* from here on they are of devices */
    TABLE_GRAPHS,
    TABLE_COPIES,
    TABLE_MEMSETS,
    TABLE_KINDS
};

/* The state of one scan of a file, for its row_visitor. */
struct file_scan {
    struct nsight_run *run;
    uint32_t file;
    struct database *database;
    enum table_kind table;
    struct map routines; /* a cache: (the file's ids of the names) to routine + 1 */
};

/* tables.c */
const char *table_name(enum table_kind table);

/* The times of a row, on the file's clock. False if it has none that make sense. */
bool row_times(const struct row *row, struct interval *time);

/* The same on the trace's clock. */
bool row_trace_times(const struct file_scan *scan, const struct row *row, struct interval *time);

/* The columns of TABLE_RANGES, which has marks and names too. */
#define RANGE_COLUMNS "start end globalTid eventType textId text domainId"
enum { RANGE_TYPE = COLUMN_OWNER + 1, RANGE_TEXT_ID, RANGE_TEXT, RANGE_DOMAIN };

/* HOST_RANGE, HOST_LOOSE_RANGE, HOST_MPI, or -1 if the row is no range. It needs the strings. */
int range_kind(const struct file_scan *scan, const struct row *row);
const char *range_name(const struct file_scan *scan, const struct row *row);

/* survey.c and session.c */
bool survey_events(struct file_scan *scan);
bool survey_session(struct file_scan *scan);

/* ranks.c. Defines the trace's ranks and threads. */
bool ranks_define(struct nsight_run *run, struct error *error);

/* communicators.c */
bool communicators_survey(struct file_scan *scan);
void communicators_define(struct nsight_run *run);

/* The communicator that had this handle in the process at that time of its file, or NO_ID. */
uint32_t communicator_of(struct nsight_run *run, uint32_t process, int64_t handle, int64_t time_ns);

/* host_rows.c */
bool host_rows_scan(struct file_scan *scan);

/* samples.c */
bool samples_scan(struct file_scan *scan);

/* threads.c. A thread_reader that takes the run, and only one at a time. */
bool nsight_read_thread(void *run, struct thread_load *load);

/* device_rows.c */
bool device_rows_scan(struct file_scan *scan);
bool launch_add(struct nsight_run *run, const struct thread *thread, uint64_t correlation,
                int64_t time_ns, struct error *error);
bool device_rows_store(struct nsight_run *run, struct error *error);

#endif
