/* A trace in memory: its definitions, and the blocks that hold each thread's steps. It owns all
 * that it points to. Readers fill it through builder.h, and the rest reads it through cursor.h. */
#ifndef FORMATS_MODEL_TRACE_H
#define FORMATS_MODEL_TRACE_H

#include "formats/model/call_tree.h"
#include "formats/model/comms.h"
#include "formats/model/counter_names.h"
#include "formats/model/devices.h"
#include "formats/model/diagnostics.h"
#include "formats/model/memory_budget.h"
#include "formats/model/routine.h"
#include "formats/model/track.h"

/* Readers refuse a trace that exceeds these limits. doc/traces.md states them for users. */
#define MAX_RANKS (1U << 22)
#define MAX_THREADS (1U << 23)
#define MAX_NESTING 65536U
#define MAX_STEP_OPS (1U << 22)
#define MAX_TIME_NS (INT64_C(1) << 61)
#define MAX_SPAN_NS (INT64_C(1) << 55)

#define NO_TIME INT64_MIN

struct interval {
    int64_t from_ns, to_ns;
};

#define ALL_TIME ((struct interval){INT64_MIN, INT64_MAX})

static inline int interval_by_start(const void *a, const void *b)
{
    return COMPARE(((const struct interval *)a)->from_ns, ((const struct interval *)b)->from_ns);
}

/* Consecutive steps of a thread, encoded as block.h describes. */
struct block {
    struct chunk chunk;
    uint32_t steps;
};

/* Zero, unless another analysis process holds the thread's blocks (see partition.h). Then it is the
 * index of the thread there, and the number of its blocks. */
struct remote_blocks {
    uint32_t thread, count;
};

struct thread {
    int32_t rank;
    uint32_t index; /* in its rank; 0 is the main thread */
    int64_t begin_ns, end_ns;
    int64_t init_leave_ns, finalize_enter_ns; /* or NO_TIME */
    uint64_t steps, calls, samples;
    bool communicates;          /* one of its calls has ops */
    bool has_regions;           /* it enters an OpenMP parallel region */
    bool stopped;               /* measurement is off at its end */
    ARRAY(struct interval) off; /* when measurement was off */
    ARRAY(struct block) blocks;
    struct remote_blocks remote;
};

/* Numbers and texts about a rank, which only some tracing tools record. Files store the values of
 * this enum and of the next two, so add new ones at the end. */
enum rank_fact {
    FACT_CUT,           /* 1 if its events end before the rank did, or may */
    FACT_CHARGED_BYTES, /* what its events count towards --max-size */

    /* Totals from Init to Finalize, which the recorder keeps even when it stops storing events. */
    FACT_WHOLE_SPAN_NS,
    FACT_WHOLE_USEFUL_NS,
    FACT_WHOLE_IO_NS,
    FACT_WHOLE_FLUSH_NS,
    FACT_WHOLE_POLL_GAPS_NS,
    FACT_LAST_CALL_NS,       /* how long it had been in TEXT_LAST_CALL */
    FACT_SAMPLE_INTERVAL_NS, /* the mean CPU time between two samples of a thread's stack */
    FACT_SHORT_BURST_NS,     /* of bursts shorter than this, a random sample has counters */
    FACT_COUNT
};

enum rank_text {
    TEXT_NODE,
    TEXT_BINDING,   /* the CPUs that it may run on, as "0-3,8" */
    TEXT_LAST_CALL, /* where a rank that did not finish was last seen */
    TEXT_COUNT
};

struct rank {
    int64_t facts[FACT_COUNT];  /* 0 when not given */
    uint32_t texts[TEXT_COUNT]; /* ids in trace.texts; 0 is the empty text */
};

/* Texts about the whole trace. */
enum trace_note {
    NOTE_PRODUCER, /* the tool that wrote it */
    NOTE_COMMAND,
    NOTE_NO_COUNTERS, /* why instructions and cycles are missing */
    NOTE_NO_REPLAY,   /* why the ideal runtime cannot be had */
    NOTE_RUNTIME,     /* says that `record` replaced the application's OpenMP runtime */
    NOTE_SAMPLING,    /* why samples are missing, or stop early */
    NOTE_LABEL,       /* of `record --label` */
    NOTE_PROCESSOR,   /* which one the counters are of, as doc/node.md describes */
    NOTE_DATE,        /* when the run began */
    NOTE_CPU_NAME,    /* that of rank 0, as its maker calls it */
    NOTE_MPI_LIBRARY, /* its name and version */
    NOTE_COUNT
};

enum trace_flag {
    TRACE_INCOMPLETE = 1,
    TRACE_SAMPLED_COUNTERS = 2,    /* short bursts were left uncounted on purpose */
    TRACE_HAS_TRACKS = 4,          /* in files only: the definitions end with tracks */
    TRACE_MATCHED = 8,             /* it has been through simulator/matching/match.h */
    TRACE_UNCOUNTED_MESSAGES = 16, /* matching needed more than --memory, and stopped */
    TRACE_MPI_ALONE = 32,      /* threads were seen only where they called MPI or named a region */
    TRACE_CUT_OUT = 64,        /* it was cut out of a longer trace */
    TRACE_HAS_CALL_TREE = 128, /* in files only: sites are a tree, and not a list of texts */
    TRACE_HAS_FILES = 256,     /* in files only: the definitions end with `files` */
    TRACE_HAS_STREAMS = 512,   /* in files only: the definitions end with the devices' streams */
};

#define TRACE_FLAGS_OF_FILES                                                                       \
    ((unsigned)(TRACE_HAS_TRACKS | TRACE_HAS_CALL_TREE | TRACE_HAS_FILES | TRACE_HAS_STREAMS))

struct trace {
    const char *format;
    uint64_t size_bytes; /* of its files */
    bool unfinished;     /* it was read from journals that are not yet an OTF2 archive */
    unsigned flags;
    uint32_t notes[NOTE_COUNT]; /* ids in `texts` */
    struct interval span;       /* what `--window all` covers */
    uint64_t messages, unmatched_messages;
    uint64_t open_receives; /* non-blocking receives whose completion is not in the trace */

    ARRAY(struct rank) ranks;
    ARRAY(struct thread) threads; /* the ranks' main threads in order, then the others */
    struct names routine_names;   /* 0 is the empty name */
    ARRAY(struct routine) routines;
    struct call_tree tree;
    struct names counters;
    struct names files; /* their paths */
    struct names texts;
    struct comms comms;
    ARRAY(struct track) tracks;
    struct devices devices;
    /* NULL, unless the run was recorded with --summary. Its main threads then have no step but
     * their end, and there are no others. No file format but the journal holds this. */
    struct run_totals *totals;
    uint32_t world; /* the communicator of all ranks, in their order */

    struct storage storage;
    struct diagnostics diagnostics;
};

struct trace *trace_create(struct resources resources);
void trace_free(struct trace *trace);

/* Makes the ranks and their main threads. */
bool trace_set_ranks(struct trace *trace, size_t count, struct error *error);
bool trace_add_thread(struct trace *trace, int32_t rank, uint32_t index, struct error *error);

/* Chooses the first communicator that holds all ranks in order as the world, or adds one. */
void trace_find_world(struct trace *trace);

/* The id of the routine with that name, which is added if it is new. */
uint32_t trace_add_routine(struct trace *trace, const char *name);

/* Adds `text` to trace.texts and sets `*id`, which is one of trace.notes or of rank.texts. */
void trace_set_text(struct trace *trace, uint32_t *id, const char *text);
const char *trace_text(const struct trace *trace, uint32_t id);

/* Sets NOTE_DATE from nanoseconds since 1970. A clock that was never set gives none. */
void trace_set_date(struct trace *trace, int64_t wall_ns);

/* The pointer is valid until the next track is added. */
struct track *trace_add_track(struct trace *trace, enum track_kind kind, int32_t rank,
                              const char *name);

/* Removes the tracks whose kind is in `kinds`, a mask of 1 << kind. */
void trace_drop_tracks(struct trace *trace, unsigned kinds);

/* Sets `span` from the first and last event of all threads and devices. */
void trace_measure_span(struct trace *trace);

/* Widens `span` to the work of the devices. */
void trace_span_work(struct trace *trace);

/* For each thread, the index of the next thread of its rank, or 0. The caller frees it. */
uint32_t *trace_link_threads(const struct trace *trace);

uint64_t trace_steps(const struct trace *trace);
uint64_t trace_samples(const struct trace *trace);

/* A thread with the same rank and index, and nothing else. */
static inline struct thread thread_emptied(const struct thread *thread)
{
    return (struct thread){.rank = thread->rank,
                           .index = thread->index,
                           .init_leave_ns = NO_TIME,
                           .finalize_enter_ns = NO_TIME};
}

/* Frees its steps, and resets it to thread_emptied. */
void thread_clear(struct trace *trace, struct thread *thread);

static inline bool step_is_of_file_routine(const struct trace *trace, const struct step *step)
{
    return step->kind == STEP_IO || trace->routines.items[step->routine].role == ROLE_FILE;
}

/* Also a call that completes a file access. */
static inline bool step_is_file_io(const struct trace *trace, const struct step *step)
{
    bool io = step_is_of_file_routine(trace, step);
    for (uint32_t i = 0; i < step->op_count; i++)
        io |= (step->ops[i].mode & MODE_FILE) != 0;
    return io;
}

/* Whether the op starts a message, a collective or a one-sided access. */
static inline bool op_has_size(const struct op *op)
{
    return op->kind == OP_TRANSFER ||
           (op_posts(op) && op_has_comm(op) && !(op->mode & MODE_SIGNAL));
}

/* Its bytes as users count them, which for a collective are those of one member's buffer. */
static inline uint64_t op_payload(const struct trace *trace, const struct op *op)
{
    return op->kind == OP_COLLECTIVE ? collective_payload(op, comm_size(&trace->comms, op->comm))
                                     : op->bytes;
}

static inline bool rank_is_present(const struct trace *trace, size_t rank)
{
    return trace->threads.items[rank].steps > 0;
}

/* Whether its bursts count as computation. Under TRACE_MPI_ALONE only those of main threads do, as
 * the others may have been asleep between their calls. */
static inline bool thread_computes(const struct trace *trace, const struct thread *thread)
{
    return thread->steps && (!thread->index || !(trace->flags & TRACE_MPI_ALONE));
}

#endif
