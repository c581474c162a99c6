/* The first pass over a Paraver trace, which parses its lines and sorts them by thread.
 *
 * The file mixes all threads in order of time, and a message is a single line that may lie far from
 * the calls that send and receive it. So each line is split into records, which go into an external
 * sort with one stream for each thread. The second pass (decoder.h) makes steps of them. */
#ifndef FORMATS_PARAVER_SCAN_H
#define FORMATS_PARAVER_SCAN_H

#include "formats/model/external_sort.h"
#include "formats/paraver/header.h"
#include "formats/paraver/labels.h"
#include "formats/paraver/lines.h"

/* The kinds of record in the external sort, and what their `values` hold. */
enum {
    RECORD_STATE,          /* state, length */
    RECORD_CALL,           /* routine + 1 where an MPI call begins, 0 where it ends */
    RECORD_COLLECTIVE,     /* index in scan.comms + 1 or 0, bytes sent, bytes received, index in the
                              communicator's `roots` + 1 or 0 */
    RECORD_SITE,           /* site */
    RECORD_SAMPLE,         /* site */
    RECORD_FLUSH,          /* 1 where Extrae begins to write its buffer, 0 where it ends */
    RECORD_REGION,         /* routine where a region begins, 0 where it ends */
    RECORD_COUNTERS,       /* up to three pairs of counter and value */
    RECORD_SEND,           /* peer, tag, bytes, virtual communicator */
    RECORD_POST,           /* message id; a receive is posted */
    RECORD_RECEIVE,        /* peer, tag, bytes, virtual communicator, message id */
    RECORD_EXTENSION_STEP, /* for both, the values of the events in vocabulary.h */
    RECORD_EXTENSION_OP,
    RECORD_FILE_CALL,      /* routine, file, bytes; a POSIX or stdio call begins */
    RECORD_BURST_MODE,     /* 1 where Extrae switches to it, 0 where it switches back */
    RECORD_MPI_TIME,       /* in burst mode: nanoseconds in MPI since the last such record */
    RECORD_DEVICE_CALL,    /* routine where a call of a device's runtime begins, or on a stream a
                              command; 0 where it ends */
    RECORD_KERNEL,         /* the same for a kernel. This and the rest are for streams alone */
    RECORD_DEVICE_BYTES,   /* bytes */
    RECORD_LINK,           /* one end of a line between two threads of a task: see below */
    RECORD_EXTENSION_WORK, /* see work_record.h */
};

/* The other end's thread within the task and its time, the bytes, and whether the line starts here.
 */
enum { LINK_THREAD, LINK_TIME, LINK_BYTES, LINK_LEAVES };

/* What tells whether a thread of the file is a stream of a device (device_events.h). */
struct thread_marks {
    int64_t running_ns, named_ns; /* 1 + when it last began to run, and last named a kernel; or 0 */
    const char *runtime;          /* of its events for devices, or NULL */
    bool has_work;                /* it has events that only a stream has */
    bool repeats_calls; /* it has those that older releases give to both the host and a stream */
    /* Set between the passes: 1 + its index among the rank's threads, or its id in the trace's
     * streams; or 0. */
    uint32_t host_thread, device_stream;
};

struct scanned_comm {
    uint32_t group;         /* in scan.trace, or NO_ID if it names tasks that do not exist */
    bool is_self;           /* MPI_COMM_SELF, which old files give the one member -1 */
    uint32_t comm;          /* in the final trace, or NO_ID; set between the passes */
    id_array roots;         /* rank + 1 of the root of each collective that has one, in order */
    int64_t all_entered_ns; /* when every member had entered its first collective on it */
};

/* When a message was sent, and when its receive was posted. */
struct message_times {
    int64_t send_ns, post_ns;
};

struct scan {
    struct trace *trace; /* a draft, which only collects names and groups for the final trace */
    const struct labels *labels;
    struct paraver_header header;
    struct external_sort sorted;
    uint64_t records;
    struct thread_marks *marks; /* for each thread */
    bool has_kernel_events;

    struct map comm_of_id; /* (application, the file's id) to index in `comms` + 1 */
    ARRAY(struct scanned_comm) comms;
    struct map collectives_seen; /* (index in `comms` + 1, rank) to 1 + the number of collectives
                                    with a root that the rank has called on it */
    struct map open_files;       /* (application << 32 | task, descriptor) to file + 1 */
    struct map event_ids;        /* the cache of event_ids.h */
    struct map queues;           /* (hash of ranks and tag, virtual communicator) to index in
                                    `latest_messages` + 1 */
    ARRAY(struct message_times) latest_messages;
    uint32_t virtual_comms; /* how many are needed: see choose_virtual_comm in scan.c */
    uint64_t messages;
    uint64_t counter_sets; /* a bit for each of Extrae's counter sets that was switched on */
    bool has_burst_mode, has_mpi_times;
    bool calls_messages;            /* some call sends or receives */
    uint64_t unmatched_collectives; /* calls whose partners or completion the file does not give */

    byte_array stored_definitions; /* from the EXTENSION_DEFINITIONS lines */
    bool edited;                   /* it has been through Paraver's cutter or filter tool */
    bool uses_extensions;          /* steps come from TYPE_EXTENSION_* events, not from Extrae's */
    bool in_body;                  /* a state, event or message line has been seen */
    int64_t last_ns, reached_ns;   /* when the last line begins, and the latest end of any */
    struct error damage;           /* the first thing that had to be left out; else empty */
};

/* Takes one line after the header. The caller has filled `header` and set up `sorted` and `marks`.
 * False if the line is malformed, or on failure. */
bool scan_line(struct scan *scan, const struct line *line, struct error *error);
void scan_free(struct scan *scan);

#endif
