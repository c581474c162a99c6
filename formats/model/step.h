/* Steps and ops: how the recorder, every file format and the replay describe what a thread did.
 *
 * A thread is a sequence of steps, such as MPI calls. The time between two steps is a burst, in
 * which the application computes. A step carries ops, which say what it did to messages, requests
 * and collectives. As in MPI, a message's envelope is its communicator, peer and tag.
 *
 * The numbers of these enums and the layout of struct op are stored in journals, packs and OTF2
 * attributes: add to them, never change them. */
#ifndef FORMATS_MODEL_STEP_H
#define FORMATS_MODEL_STEP_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum step_kind {
    STEP_CALL,   /* an MPI call */
    STEP_ENTER,  /* a named region begins; takes no time */
    STEP_LEAVE,  /* a named region ends; takes no time */
    STEP_FLUSH,  /* the recorder writes its buffer */
    STEP_OFF,    /* measurement is switched off */
    STEP_IO,     /* file I/O outside MPI */
    STEP_ABSENT, /* the thread does not exist */
    STEP_IDLE,   /* neither computing nor in MPI: waiting in OpenMP, for instance */
    STEP_END,    /* the end of the thread, and so of its last burst; takes no time */
    STEP_KIND_COUNT
};

enum op_kind {
    OP_NONE,

    /* These three start an operation. Without a request it is blocking, and completes in the same
     * step. With one, the *_DONE op with that request completes it, and in journals and OTF2 only
     * that op gives the envelope of a receive or a collective. */
    OP_SEND,
    OP_RECV,
    OP_COLLECTIVE,
    OP_SEND_DONE,
    OP_RECV_DONE,
    OP_COLLECTIVE_DONE,
    OP_CANCELLED,
    OP_PROBE,         /* found a message and left it there */
    OP_TRANSFER,      /* one-sided or file access of `bytes`; waits for no other rank */
    OP_FLUSH,         /* a flush within the call: `offset_ns` after its entry, `length_ns` long */
    OP_POLLS,         /* the step merges `count` failed polls, with `gaps_ns` in all between them */
    OP_SKIPPED_SENDS, /* `count` of them happened while measurement was off */
    OP_SKIPPED_RECVS,
    OP_SKIPPED_COLLECTIVES,
    OP_FILE, /* `file_calls` of the kind `access` moved `bytes` in all, to or from `file` */
    OP_KIND_COUNT
};

enum op_mode {
    MODE_SYNCHRONOUS = 1,
    MODE_BUFFERED = 2,
    MODE_PROBED = 4,    /* a blocking probe: the posting call itself waits for the send */
    MODE_SIGNAL = 8,    /* not a message: it opens or closes a one-sided access epoch */
    MODE_DETACHED = 16, /* nothing waits for it: a freed request, or one with no known end */
    MODE_OPEN = 32,     /* its completion will give its envelope; never in a loaded trace */
    MODE_SHARED = 64,   /* posted and completed on different threads of the rank */
    MODE_FILE = 128,    /* on OP_TRANSFER: the call completes a non-blocking file access */
};

/* Up to COLLECTIVE_DESTROY, the numbers are those of OTF2. */
enum collective {
    COLLECTIVE_BARRIER,
    COLLECTIVE_BCAST,
    COLLECTIVE_GATHER,
    COLLECTIVE_GATHERV,
    COLLECTIVE_SCATTER,
    COLLECTIVE_SCATTERV,
    COLLECTIVE_ALLGATHER,
    COLLECTIVE_ALLGATHERV,
    COLLECTIVE_ALLTOALL,
    COLLECTIVE_ALLTOALLV,
    COLLECTIVE_ALLTOALLW,
    COLLECTIVE_ALLREDUCE,
    COLLECTIVE_REDUCE,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_SCAN,
    COLLECTIVE_EXSCAN,
    COLLECTIVE_REDUCE_SCATTER_BLOCK,
    COLLECTIVE_CREATE,
    COLLECTIVE_DESTROY,
    COLLECTIVE_INIT,
    COLLECTIVE_NEIGHBOUR, /* `peer` is the group of in-neighbours */
    COLLECTIVE_SYNC,      /* a fence, a collective file call, or the making of a window or file */
    COLLECTIVE_COUNT
};

enum file_access {
    FILE_OTHER, /* opening, closing, syncing and the like */
    FILE_READ,
    FILE_WRITE,
    FILE_ACCESSES
};

/* Values of `peer` that are not ranks. The last two stand for MPI_ROOT and MPI_PROC_NULL as the
 * root of a collective on an intercommunicator. They occur in files, but not in a loaded trace. */
enum { PEER_NONE = -1, PEER_SELF = -2, PEER_OWN_GROUP = -3 };

struct op {
    uint8_t kind, mode;
    union {
        uint8_t collective, access;
    };
    uint8_t unused;
    uint32_t request; /* 0 for none; in the model a small number that is reused after completion */
    union {
        uint32_t comm, file;
    };
    int32_t peer; /* or root. A world rank in the model; relative to `comm` in journals and OTF2 */
    union {
        uint64_t bytes; /* of a collective: sent, summed over its peers */
        uint64_t count;
        int64_t length_ns;
    };
    union {
        int64_t tag;
        uint64_t received_bytes;
        uint64_t file_calls;
        int64_t offset_ns;
        int64_t gaps_ns;
    };
};

_Static_assert(sizeof(struct op) == 32, "struct op is stored in files");

/* Copies an op whose fields have just been assigned, faster than `*to = *from`. That would load 16
 * bytes at once, and the processor stalls on a load that spans several recent, narrower stores. */
__attribute__((always_inline)) static inline void op_copy(void *to, const volatile struct op *from)
{
    uint64_t *words = to;
    uint64_t first = from->kind | (uint64_t)from->mode << 8 | (uint64_t)from->collective << 16 |
                     (uint64_t)from->request << 32;
    uint64_t second = from->comm | (uint64_t)(uint32_t)from->peer << 32, third = from->bytes,
             fourth = from->received_bytes;
    memcpy(&words[0], &first, sizeof first);
    memcpy(&words[1], &second, sizeof second);
    memcpy(&words[2], &third, sizeof third);
    memcpy(&words[3], &fourth, sizeof fourth);
}

#define MAX_COUNTERS 32

struct step {
    int64_t enter_ns, leave_ns;
    uint32_t routine; /* the call, region or wait; 0 if it has no name */
    uint32_t site;    /* 0 when unknown */
    uint32_t kind;
    uint32_t op_count;
    const struct op *ops;     /* may be NULL if there are none, except from a cursor */
    const uint64_t *counters; /* of the burst that this step ends; NULL if it was not counted */
};

/* Where a thread was at one moment of a burst. Blocks store it as it is. */
struct stack_sample {
    int64_t time_ns;
    uint32_t site, unused;
};

static inline struct op file_op(uint32_t file, enum file_access access, uint64_t bytes)
{
    return (struct op){
        .kind = OP_FILE, .access = (uint8_t)access, .file = file, .bytes = bytes, .file_calls = 1};
}

static inline bool op_posts(const struct op *op)
{
    return op->kind >= OP_SEND && op->kind <= OP_COLLECTIVE;
}

static inline bool op_completes(const struct op *op)
{
    return op->kind >= OP_SEND_DONE && op->kind <= OP_CANCELLED;
}

static inline bool op_is_collective(const struct op *op)
{
    return op->kind == OP_COLLECTIVE || op->kind == OP_COLLECTIVE_DONE;
}

static inline bool op_has_sources(const struct op *op)
{
    return op_is_collective(op) && op->collective == COLLECTIVE_NEIGHBOUR;
}

/* Whether `comm` and `peer` mean something. */
static inline bool op_has_comm(const struct op *op)
{
    const unsigned kinds = 1U << OP_SEND | 1U << OP_RECV | 1U << OP_COLLECTIVE |
                           1U << OP_RECV_DONE | 1U << OP_COLLECTIVE_DONE | 1U << OP_PROBE |
                           1U << OP_SKIPPED_SENDS | 1U << OP_SKIPPED_RECVS |
                           1U << OP_SKIPPED_COLLECTIVES;
    return (kinds >> op->kind & 1) && !(op->mode & MODE_OPEN);
}

/* Whether `peer` must be a rank. */
static inline bool op_needs_peer(const struct op *op)
{
    return op_has_comm(op) && !op_is_collective(op) && op->kind != OP_SKIPPED_COLLECTIVES;
}

#endif
