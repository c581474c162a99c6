/* The layout of a journal, the file that one rank appends to while it runs (doc/formats.md).
 *
 * A header, then chunks. Definitions are numbered in the order of their chunks. Each thread has one
 * tail chunk, a buffer for its latest records that it rewrites in place. When the tail is full, its
 * records are appended as an events chunk. Whenever the process dies, a reader can tell complete
 * records from the rest. */
#ifndef FORMATS_JOURNAL_FORMAT_H
#define FORMATS_JOURNAL_FORMAT_H

#include "formats/model/polls.h"

#include <stddef.h>

#define JOURNAL_MAGIC "POPJRNL\n"
#define JOURNAL_VERSION 1
#define JOURNAL_HEADER_BYTES 512
#define JOURNAL_MAX_CHUNK_BYTES (64U << 20)

/* OTF2 takes at most this many times the room of the same records in a journal. */
#define JOURNAL_EXPANSION 1.6

/* One instant on three clocks. Events are timed in ticks, and readers interpolate between these. */
struct clock_reference {
    uint64_t ticks;
    int64_t monotonic_ns, wall_ns;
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
};

_Static_assert(sizeof(struct journal_header) <= JOURNAL_HEADER_BYTES,
               "the header has a fixed size");

enum chunk_type {
    CHUNK_EVENTS = 1, /* id: thread. Records */
    CHUNK_TAIL, /* id: thread. `offset` bytes of padding, a journal_tail, and room for records */
    CHUNK_CLOCK_REFERENCE,
    CHUNK_ROUTINE,   /* a name; numbered from 1 */
    CHUNK_MODULE,    /* id: length of a binary_id. Its bytes and a path; numbered from 0 */
    CHUNK_SITE,      /* id: module. A return address less its bias; numbered from 1 */
    CHUNK_SITE_TEXT, /* a site that is known by name; numbered with the others */
    CHUNK_GROUP,     /* struct journal_range, repeated; numbered from 0 */
    CHUNK_COMM,      /* a journal_comm; numbered from 0 */
    CHUNK_COUNTER,   /* a name */
    CHUNK_NOTE,      /* id: enum journal_note. A text */
    CHUNK_TRACK,     /* id: enum track_kind. A name; numbered from 0 */
    CHUNK_SAMPLE,    /* id: track. A journal_sample */
};

enum journal_note {
    JOURNAL_COMMAND,
    JOURNAL_BINDING,
    JOURNAL_NO_COUNTERS,
    JOURNAL_WARNING,
    JOURNAL_DAMAGE,
    JOURNAL_NO_REPLAY,
    JOURNAL_THREADS, /* threads are followed; the text becomes NOTE_RUNTIME */
};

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

#define JOURNAL_NONE UINT32_MAX

struct journal_comm {
    uint64_t key[2];                /* the same in all its members */
    uint32_t group, second, parent; /* as in struct comm */
    uint32_t unused;
};

/* A thread's time by kind, in ticks, from the end of MPI_Init to its latest call. These sums go on
 * when events are no longer stored. */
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
};

/* A step's records are its ops, then this, then its counters if it has any. */
struct journal_step {
    uint32_t head; /* JOURNAL_STEP | JOURNAL_COUNTED | kind, and the routine << 8 */
    uint32_t site;
    uint64_t enter_ticks, leave_ticks;
};

enum { JOURNAL_STEP = 0x80, JOURNAL_COUNTED = 0x40, JOURNAL_KIND_MASK = 0x3F };

/* An op that only names a request is stored without the rest. */
static inline size_t journal_op_size(unsigned kind, unsigned mode)
{
    return kind == OP_SEND_DONE || kind == OP_CANCELLED || mode & MODE_OPEN
               ? offsetof(struct op, comm)
               : sizeof(struct op);
}

#endif
