/* The layout of a journal, the file that one rank appends to while it runs (doc/formats.md).
 *
 * A header, then chunks. Definitions are numbered in the order of their chunks. Each thread has one
 * tail chunk, a buffer for its latest records that it rewrites in place. When the tail is full, its
 * records are appended as an events chunk. Whenever the process dies, a reader can tell complete
 * records from the rest.
 *
 * A summary has no records and no tails. Its last chunk holds sums, and the whole file is rewritten
 * as they grow. */
#ifndef FORMATS_JOURNAL_FORMAT_H
#define FORMATS_JOURNAL_FORMAT_H

#include "formats/model/polls.h"

#include <stddef.h>

#define JOURNAL_MAGIC "POPJRNL\n"
#define JOURNAL_VERSION 3
#define JOURNAL_HEADER_BYTES 512
#define JOURNAL_MAX_CHUNK_BYTES (64U << 20)

/* OTF2 takes at most this many times the plain size of the same records. That is their size in
 * version 1, which spelled out every step and op. */
#define JOURNAL_EXPANSION 1.6

/* One instant on three clocks. Events are timed in ticks, and readers interpolate between these. */
struct clock_reference {
    uint64_t ticks;
    int64_t monotonic_ns, wall_ns;
};

enum journal_purpose {
    JOURNAL_FOR_ARCHIVE, /* it becomes OTF2, and is then removed */
    JOURNAL_COMPACT,     /* it is the trace, and stays as it is */
    JOURNAL_SUMMARY,     /* likewise, with sums in place of events */
    JOURNAL_PURPOSES
};

enum {
    JOURNAL_HEARTBEAT_MS = 250,
    JOURNAL_SPARING_MS = 6000, /* between two writes of an idle rank, if no archive is to follow */
};

struct journal_header {
    char magic[8];
    uint32_t version;
    uint32_t rank, ranks;
    uint32_t locked;          /* the writer holds flock() on the file for as long as it lives */
    uint64_t sealed_bytes;    /* the file's size while MPI is finalized; 0 while it is in use */
    uint64_t heartbeat_count; /* heartbeats[heartbeat_count % 2] is the latest */
    struct clock_reference heartbeats[2];
    char host[128];
    char run[256];

    /* Zero in version 1. */
    uint32_t purpose;
    uint32_t silence_ms;  /* the longest that the file may stay unchanged while its writer lives */
    uint64_t plain_bytes; /* of the records that have left the tails */

    /* Zero before version 3. */
    uint64_t lost_work; /* kernels, copies and memsets that the journal lacks */
};

_Static_assert(sizeof(struct journal_header) <= JOURNAL_HEADER_BYTES,
               "the header has a fixed size");

enum chunk_type {
    CHUNK_EVENTS = 1, /* id: thread. Records */
    CHUNK_TAIL, /* id: thread. `offset` bytes of padding, a journal_tail, and room for records */
    CHUNK_CLOCK_REFERENCE,
    CHUNK_ROUTINE,   /* id: 0 or ROUTINE_OF_WORK. A name; numbered from 1 */
    CHUNK_MODULE,    /* id: length of a binary_id. Its bytes and a path; numbered from 0 */
    CHUNK_SITE,      /* before version 3. id: module. A return address less its bias */
    CHUNK_SITE_TEXT, /* before version 3. A site that is known by name */
    CHUNK_GROUP,     /* struct journal_range, repeated; numbered from 0 */
    CHUNK_COMM,      /* a journal_comm; numbered from 0 */
    CHUNK_COUNTER,   /* a name */
    CHUNK_NOTE,      /* id: enum journal_note. A text */
    CHUNK_TRACK,     /* id: enum track_kind. A name; numbered from 0 */
    CHUNK_SAMPLE,    /* id: track. A journal_sample */

    /* From version 2 on. */
    CHUNK_COSTS,   /* a journal_costs */
    CHUNK_SUMMARY, /* a journal_summary, then a journal_call_sums for each routine from 0 on */

    /* From version 3 on. */
    CHUNK_NAMED_FRAME,   /* a frame that has no address, as frame_codec.h writes it; numbered from 0
                          */
    CHUNK_SITES,         /* id: how many. See enum site_role; numbered from 1 */
    CHUNK_SAMPLING,      /* id: the mean CPU time between two samples of a stack, in microseconds */
    CHUNK_STACK_SAMPLES, /* id: thread. Two numbers each: the ticks since the one before, or for
                            the first since the thread began, and the site */
    CHUNK_FUNCTION_SUMS, /* in a summary: a journal_function_sums for each site from 0 on */
    CHUNK_FILE,          /* a path; numbered from 0 */
    CHUNK_SHORT_BURSTS,  /* id: FACT_SHORT_BURST_NS */
    CHUNK_DEVICE_STREAM, /* the four texts of a struct stream_description; numbered from 0 */
    CHUNK_DEVICE_WORK,   /* id: device stream. See work_codec.h */
    CHUNK_TYPES_END
};

/* The routine names work on a device. If that is a kernel's symbol, readers demangle it. */
enum { ROUTINE_OF_WORK = 1 };

enum journal_note {
    JOURNAL_COMMAND,
    JOURNAL_BINDING,
    JOURNAL_NO_COUNTERS,
    JOURNAL_WARNING,
    JOURNAL_DAMAGE,
    JOURNAL_NO_REPLAY,
    JOURNAL_THREADS,  /* threads are followed; the text becomes NOTE_RUNTIME */
    JOURNAL_SAMPLING, /* becomes NOTE_SAMPLING */
    JOURNAL_LABEL,
    JOURNAL_PROCESSOR, /* becomes NOTE_PROCESSOR */
    JOURNAL_CPU_NAME,  /* of rank 0 alone, like the next */
    JOURNAL_MPI_LIBRARY,
};

/* A site is a frame and the site that called it. It is stored as numbers (formats/model/number.h):
 * its role | SITE_IS_NAMED | its module or named frame << SITE_SOURCE_SHIFT; how many sites before
 * it its parent is; and unless it is named, its address less the module's bias, and how far that is
 * from the start of its function. */
enum site_role {
    SITE_CALLER,   /* a return address */
    SITE_CALL,     /* likewise, and steps name it */
    SITE_SAMPLED,  /* where a sample has interrupted the thread */
    SITE_FUNCTION, /* anywhere in the function that starts there */
};

enum { SITE_ROLE_MASK = 3, SITE_IS_NAMED = 4, SITE_SOURCE_SHIFT = 3 };

/* Where records count by their plain size, sites and samples count this many times their own. */
enum { STACK_SAMPLE_EXPANSION = 2 };

/* Texts end in a zero byte. The next chunk starts at the next multiple of 8. */
struct journal_chunk {
    uint32_t type, id;
    uint32_t size; /* of what follows */
    uint32_t offset;
};

struct journal_sample {
    uint64_t ticks, value;
};

struct journal_range {
    int32_t first, stride;
    uint32_t count;
};

/* What the recorder adds to the bursts that it measures. Readers take it out. */
struct journal_costs {
    uint32_t burst_ns; /* to each */
    uint32_t mark_ns;  /* and for each begin or end of a region at the burst's start */
};

#define JOURNAL_NONE UINT32_MAX

struct journal_comm {
    uint64_t key[2];                /* the same in all its members */
    uint32_t group, second, parent; /* as in struct comm */
    uint32_t unused;
};

/* A thread's time by kind, in ticks, from the end of MPI_Init to its latest call. These sums go on
 * after the rank has stopped storing events. */
struct journal_totals {
    uint64_t from, to;
    uint64_t useful, io, flush, poll_gaps;
    uint64_t closed; /* nonzero once `to` is the entry into MPI_Finalize */
};

/* A thread's current state, which comes before the records in its tail chunk. */
struct journal_tail {
    uint32_t used;    /* bytes of records that follow */
    uint32_t flushes; /* events chunks before them; if the file has more, they are stale */
    uint64_t begin_ticks, end_ticks;
    uint64_t off_ticks;  /* since when nothing has been recorded, or 0 */
    uint32_t overflowed; /* nonzero if that is because the journal is full */
    uint32_t followed;   /* its waits and end are recorded, so all its other time is work */
    uint64_t call_ticks; /* the entry into the call under way, or 0 */
    uint32_t call_routine, call_site; /* that call, or else the last */
    struct journal_totals totals;

    /* Version 1 ends here. */
    uint64_t plain_bytes; /* of all its records */
    uint64_t unused[5];   /* zeros */
};

#define JOURNAL_TAIL_V1_BYTES offsetof(struct journal_tail, plain_bytes)

/* A step without its ops and counters. Version 1 stores its ops, then this, then its counters. */
struct journal_step {
    uint32_t
        head; /* the kind | JOURNAL_COUNTED | the routine << 8; in version 1, JOURNAL_STEP too */
    uint32_t site;
    uint64_t enter_ticks, leave_ticks;
};

enum { JOURNAL_STEP = 0x80, JOURNAL_COUNTED = 0x40, JOURNAL_KIND_MASK = 0x3F };

/* Such an op only names a request, and is stored without its communicator and all after that. */
static inline bool journal_op_is_short(unsigned kind, unsigned mode)
{
    return kind == OP_SEND_DONE || kind == OP_CANCELLED || mode & MODE_OPEN;
}

static inline size_t journal_op_plain_size(unsigned kind, unsigned mode)
{
    return journal_op_is_short(kind, mode) ? offsetof(struct op, comm) : sizeof(struct op);
}

/* In version 2 a record is a run of numbers (formats/model/number.h), of which the first is its
 * code.
 *
 * Programs repeat themselves. So a thread defines each distinct shape, a step without its times,
 * once. All that tells where a call came from is the shape's site, which thus costs a call nothing.
 *
 * Requests are numbered upwards, and would make every call distinct. So an op holds the difference
 * between its request and the last one of the thread's earlier steps. */
enum record_code {
    /* An op of the next shape: its RECORD_OP_* fields, its request if it has one, and unless it is
     * short its comm, peer, bytes and tag. The request, peer and tag are signed. */
    RECORD_OP,
    RECORD_SHAPE,  /* a head and a site. It takes the ops before it, and the next free code */
    RECORD_FORGET, /* all shapes are forgotten, and their codes are free again */
    /* More failed polls have joined the step before, which is in the same chunk. A struct poll_run
     * follows, at the next multiple of 8 bytes from the first record of the chunk. */
    RECORD_POLLS,

    /* From here on, a step of that shape: the ticks since the end of the step before (or since the
     * thread began), its length, and its counters if it has any. The codes between are free. */
    RECORD_FIRST_SHAPE = 8
};

enum { RECORD_OP_HAS_REQUEST = 16, RECORD_OP_COLLECTIVE_SHIFT = 5, RECORD_OP_MODE_SHIFT = 10 };

/* A thread forgets before it has more shapes than this, or more ops in all but its latest shape. */
enum { JOURNAL_MAX_SHAPES = 8192, JOURNAL_MAX_SHAPE_OPS = 16384 };

/* How soon a summary is rewritten if its sums have changed, at that age of the recording. So a run
 * that is killed loses at most an eighth of its time. */
static inline int64_t summary_period_ms(int64_t age_ns)
{
    return MINIMUM(age_ns / 1000000 / 8, (int64_t)JOURNAL_SPARING_MS);
}

/* The time of one or more threads, in ticks. */
struct journal_sums {
    uint64_t useful, idle, io, poll_gaps;
    uint64_t off;     /* while measurement was off */
    uint64_t counted; /* the useful time that `counters` cover */
    uint64_t counters[MAX_COUNTERS];
};

struct journal_call_sums {
    uint64_t count, ticks;
    uint64_t bytes, sized; /* the second counts the messages or collectives that carried them */
};

/* The samples within a function, and those that had it on their stack. Site 0 has all samples. */
struct journal_function_sums {
    uint64_t exclusive, inclusive;
};

enum { SUMMARY_MAX_FUNCTIONS = 512 };

/* From the end of MPI_Init, which is tail.totals.from, to `to_ticks`. */
struct journal_summary {
    uint64_t
        checksum; /* bytes_hash of the rest of the chunk, as a kill can cut its rewriting short */
    uint64_t to_ticks;
    struct journal_tail tail; /* of the main thread */
    struct journal_sums main, workers;
    uint64_t worker_count, most_worker_useful;
};

#endif
