/* A trace in memory: its definitions, and for each thread the blocks that hold its steps. Readers
 * fill it through builder.h, and everything else reads it through cursor.h. It owns all that it
 * points to. */
#ifndef FORMATS_MODEL_TRACE_H
#define FORMATS_MODEL_TRACE_H

#include "formats/model/comms.h"
#include "formats/model/counter_names.h"
#include "formats/model/routine.h"
#include "formats/model/store.h"
#include "formats/model/track.h"

/* Readers refuse what goes past these. doc/traces.md states them for users. */
#define MAX_RANKS (1U << 22)
#define MAX_THREADS (1U << 23)
#define MAX_NESTING 65536U
#define MAX_STEP_OPS (1U << 22)
#define MAX_TIME_NS (INT64_C(1) << 61)
#define MAX_SPAN_NS (INT64_C(1) << 55)

#define NO_TIME INT64_MIN

#define MIN_MEMORY_BYTES (UINT64_C(64) << 20)
#define DEFAULT_MEMORY_BYTES (UINT64_C(1) << 30)

/* What a command may use. */
struct resources {
    unsigned jobs;
    uint64_t memory_bytes;
};

struct interval {
    int64_t from_ns, to_ns;
};

struct block {
    struct chunk chunk;
    uint32_t steps;
};

/* Of a thread whose steps another process holds: see spread.h. */
struct remote_blocks {
    uint32_t thread, count;
};

struct thread {
    int32_t rank;
    uint32_t index; /* in its rank; 0 is the main thread */
    int64_t begin_ns, end_ns;
    int64_t init_leave_ns, finalize_enter_ns; /* or NO_TIME */
    uint64_t steps, calls;
    bool communicates;
    bool has_regions; /* parallel ones */
    bool stopped;     /* measurement is off at its end */
    ARRAY(struct interval) off;
    ARRAY(struct block) blocks;
    struct remote_blocks remote;
};

/* Numbers and texts about a rank that not every producer gives. Both lists are stored by position:
 * add at the end. */
enum rank_fact {
    FACT_CUT,           /* 1 if the rank went on after its last event, or may have */
    FACT_CHARGED_BYTES, /* what its events count towards --max-size */
    FACT_WHOLE_SPAN_NS, /* the recorder's totals from Init to Finalize, when the events stop early
                         */
    FACT_WHOLE_USEFUL_NS,
    FACT_WHOLE_IO_NS,
    FACT_WHOLE_FLUSH_NS,
    FACT_WHOLE_POLL_GAPS_NS,
    FACT_LAST_CALL_NS, /* how long it had been in TEXT_LAST_CALL */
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

/* Stored by position too. */
enum trace_note {
    NOTE_PRODUCER,
    NOTE_COMMAND,
    NOTE_NO_COUNTERS, /* why instructions and cycles are missing */
    NOTE_NO_REPLAY,   /* why the ideal runtime cannot be had */
    NOTE_RUNTIME,     /* that the OpenMP runtime was swapped */
    NOTE_COUNT
};

enum trace_flag {
    TRACE_INCOMPLETE = 1,
    TRACE_SAMPLED_COUNTERS = 2, /* short bursts were left uncounted on purpose */
    TRACE_HAS_TRACKS = 4,       /* only in stored definitions */
    TRACE_MATCHED = 8, /* messages are counted and clocks agree: see simulator/matching/match.h */
    TRACE_UNCOUNTED_MESSAGES = 16, /* matching had to be given up */
    TRACE_MPI_ALONE = 32, /* threads were seen only where they called MPI or named a region */
    TRACE_CUT_OUT = 64,   /* it was cut out of a longer trace */
};

struct storage {
    struct resources resources;
    struct store store;
    bool partitioned; /* over the analysis processes, and unchanged since: see partition.h */
};

struct diagnostics {
    struct names warnings;
    bool was_complete; /* before matching was given up: see simulator/matching/overflow.h */
};

struct trace {
    const char *format;
    uint64_t size_bytes; /* of its files */
    bool unfinished;     /* read from journals */
    unsigned flags;
    uint32_t notes[NOTE_COUNT]; /* ids in `texts` */
    struct interval span;       /* what `--window all` covers */
    uint64_t messages, unmatched_messages;
    uint64_t open_receives; /* posted, and never seen to complete */

    ARRAY(struct rank) ranks;
    ARRAY(struct thread) threads; /* the ranks' main threads in order, then the others */
    struct names routine_names;   /* 0 is the empty name */
    ARRAY(struct routine) routines;
    struct names sites; /* "function (file:line)"; 0 is the empty site */
    struct names counters;
    struct names texts;
    struct comms comms;
    ARRAY(struct track) tracks;
    uint32_t world; /* the communicator of all ranks, in their order */

    struct storage storage;
    struct diagnostics diagnostics;
};

/* NULL when memory runs out. */
struct trace *trace_create(struct resources resources);
void trace_free(struct trace *trace);

/* Whether that many threads are within the limits and --memory. */
bool trace_admits_threads(const struct trace *trace, size_t count, struct error *error);

/* Makes the ranks and their main threads. */
bool trace_set_ranks(struct trace *trace, size_t count, struct error *error);
bool trace_add_thread(struct trace *trace, int32_t rank, uint32_t index, struct error *error);

/* Chooses the first communicator that holds all ranks in order as the world, or adds one. */
bool trace_find_world(struct trace *trace, struct error *error);

/* NO_ID when memory runs out. */
uint32_t trace_add_routine(struct trace *trace, const char *name);

/* Stores a text and puts its id in a note or in a rank's text. */
bool trace_set_text(struct trace *trace, uint32_t *id, const char *text);
const char *trace_text(const struct trace *trace, uint32_t id);

/* Valid until the next is added. NULL when memory runs out. */
struct track *trace_add_track(struct trace *trace, enum track_kind kind, int32_t rank,
                              const char *name);

/* `kinds` has a bit for each. */
void trace_drop_tracks(struct trace *trace, unsigned kinds);

/* A repeated warning is kept once. Damage is a warning that also makes the trace incomplete. */
void trace_warn(struct trace *trace, const char *format, ...) PRINTF_LIKE(2, 3);
#define TRACE_DAMAGE(trace, ...)                                                                   \
    ((trace)->flags |= TRACE_INCOMPLETE, trace_warn(trace, __VA_ARGS__))

/* Sets `span` from the first and last event of all threads. */
void trace_measure_span(struct trace *trace);

uint64_t trace_steps(const struct trace *trace);

/* The part of --memory that one of the few large consumers may take, beside the store's half. */
size_t trace_memory_share(const struct trace *trace);

/* How many steps a block may have, so that one block of every thread fits in a share. */
uint32_t trace_block_steps(const struct trace *trace);

/* The same thread without steps. */
static inline struct thread thread_emptied(const struct thread *thread)
{
    return (struct thread){.rank = thread->rank,
                           .index = thread->index,
                           .init_leave_ns = NO_TIME,
                           .finalize_enter_ns = NO_TIME};
}

/* Drops its steps. */
void thread_clear(struct trace *trace, struct thread *thread);

static inline bool step_is_file_io(const struct trace *trace, const struct step *step)
{
    bool io = step->kind == STEP_IO || trace->routines.items[step->routine].role == ROLE_FILE;
    for (uint32_t i = 0; i < step->op_count; i++)
        io |= (step->ops[i].mode & MODE_FILE) != 0;
    return io;
}

static inline bool rank_is_present(const struct trace *trace, size_t rank)
{
    return trace->threads.items[rank].steps > 0;
}

/* Whether all its bursts are known to be computation. */
static inline bool thread_computes(const struct trace *trace, const struct thread *thread)
{
    return thread->steps && (!thread->index || !(trace->flags & TRACE_MPI_ALONE));
}

#endif
