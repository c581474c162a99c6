/* The state of a replay, for the four files that make up the engine and no others. replay.c
 * schedules the threads, matching/messages.c matches sends with receives, matching/collectives.c
 * matches collectives, and exchange.c passes ops between analysis processes.
 *
 * A function here that returns false has set engine.error, because a model's callback failed, a
 * block could not be read or another process failed. */
#ifndef SIMULATOR_REPLAY_ENGINE_H
#define SIMULATOR_REPLAY_ENGINE_H

#include "common/heap.h"
#include "common/map.h"
#include "simulator/replay/replay.h"

enum thread_status {
    THREAD_READY,
    THREAD_BLOCKED, /* in a step that waits for calls of other threads */
    THREAD_PAUSED,  /* it has too many unmatched operations, and lets the others catch up */
    THREAD_BEHIND,  /* another thread of its rank must enter an earlier call first */
    THREAD_DONE,
};

/* Refers to one participant of one collective instance (see collectives.c). */
struct collective_handle {
    uint32_t instance; /* an index in engine.instances, or 0 for none */
    uint32_t position; /* in the communicator */
};

/* How far the replay of one thread has come. */
struct thread_state {
    struct cursor cursor;
    struct time_pair entry;   /* of the current step */
    struct time_pair awaited; /* the latest entry of the calls that this step has waited for */
    int32_t rank;
    enum thread_status status;
    bool loaded;    /* the cursor is on a step that has not been left yet */
    bool entered;   /* and the ops of that step have been performed */
    bool is_remote; /* another process replays it, and sends its ops here */
    bool is_in_stalled;
    uint32_t missing;  /* how many messages and collectives the step still waits for */
    uint32_t required; /* how many of those are NEED_ALWAYS */
    uint32_t epoch; /* counts its broken waits, so that a partner can tell it has come too late */
    int64_t in_flight, in_flight_limit; /* its unmatched operations; above the limit it is paused */
    uint32_t next_sibling;              /* a circular list of the rank's threads that communicate */
    uint32_t next_ready;                /* the next thread in the ready queue + 1, or 0 */
    id_array requests;                  /* for each op.request, the id of its pending op */
    ARRAY(struct collective_handle) awaited_collectives; /* by the current step */
};

/* A send, a receive, a probe or a non-blocking collective that has been posted. It is freed once it
 * is neither `queued` nor `held`. */
struct pending_op {
    struct time_pair own, other; /* the entries of the call that posted it and of its partner's */
    uint64_t bytes;              /* or how many skipped messages it stands for */
    int64_t tag;
    uint32_t next; /* in its message queue, or in the free list */
    uint32_t thread, other_thread, routine;
    uint32_t waiter, waiter_epoch; /* the thread that is blocked on it + 1, and its epoch then */
    struct collective_handle handle;
    uint8_t kind, need, mode;
    bool queued; /* it is in a message queue, waiting for a partner */
    bool held;   /* a call has yet to complete it */
    bool signal, is_remote;
};

struct collective_instance;
struct comm_state;
struct exchange;

struct engine {
    const struct trace *trace;
    const struct rules *rules;
    const struct replay_model *model;
    struct replay_report *report;
    struct error *error;

    struct thread_state *threads;
    uint32_t first_ready, last_ready; /* the queue of ready threads, as thread + 1 */
    id_array stalled;       /* threads that stopped running since the two heaps were updated */
    heap paused, blocked;   /* threads by resume_priority; an entry may be out of date */
    uint32_t *live_threads; /* for each rank, how many of its threads have not ended */
    bool some_absent;       /* a rank has ended, or has skipped collectives */

    ARRAY(struct pending_op) pending_ops; /* by id; 0 is not used */
    uint32_t free_pending_op;             /* the head of the free list */
    struct map message_queues;  /* from an envelope to the ids of its first and last pending op */
    struct map shared_requests; /* from (rank, request) to a pending op, for MODE_SHARED */

    ARRAY(struct collective_instance) instances; /* by id; 0 is not used */
    uint32_t free_instance;                      /* the head of the free list */
    struct map open_instances;                   /* by (communicator, sequence number) */
    struct comm_state *comms;
    size_t participant_bytes, sequence_bytes; /* memory that the collectives take */

    struct exchange *exchange; /* NULL if this process replays all threads */
};

/* When no thread can run: the paused one and the blocked one that are earliest in recorded time.
 * The key is the resume_priority (see replay.c) and the value the thread's id. */
struct stall {
    struct heap_item paused, blocked;
};

static inline uint32_t thread_id(const struct engine *engine, const struct thread_state *thread)
{
    return (uint32_t)(thread - engine->threads);
}

/* replay.c */

void engine_make_ready(struct engine *engine, struct thread_state *thread);

void engine_note_end(struct engine *engine, const struct thread_state *thread);

/* Adds the thread to engine.stalled. */
void engine_note_stall(struct engine *engine, struct thread_state *thread);

/* The thread's step must wait for one more call. */
static inline void thread_await(struct thread_state *thread, enum need need)
{
    thread->missing++;
    thread->required += need == NEED_ALWAYS;
}

/* One of the calls that the thread waits for has been entered. */
static inline void engine_satisfy(struct engine *engine, struct thread_state *thread,
                                  enum need need)
{
    thread->required -= need == NEED_ALWAYS;
    if (--thread->missing == 0 && thread->status == THREAD_BLOCKED)
        engine_make_ready(engine, thread);
    else if (thread->status == THREAD_BLOCKED && !thread->required)
        engine_note_stall(engine, thread);
}

/* Counts one more occurrence, and keeps the details of the earliest. */
void fault_note(struct fault *fault, struct fault occurrence);

/* Makes the thread's step end no earlier than `entry`, the entry of another call. False, with no
 * effect, if the need is NEED_IF_ENTERED and the step had really ended before that. */
static inline bool thread_depend(struct thread_state *thread, enum need need,
                                 struct time_pair entry)
{
    if (need == NEED_IF_ENTERED && entry.real_ns > thread->cursor.step.leave_ns)
        return false;
    thread->awaited.real_ns = MAXIMUM(thread->awaited.real_ns, entry.real_ns);
    thread->awaited.model_ns = MAXIMUM(thread->awaited.model_ns, entry.model_ns);
    return true;
}

/* Gives the id of an uninitialized pending op. Pointers to the others become invalid. */
static inline uint32_t pending_op_create(struct engine *engine)
{
    uint32_t id = engine->free_pending_op;
    if (id) {
        engine->free_pending_op = engine->pending_ops.items[id].next;
        return id;
    }
    ARRAY_RESERVE(&engine->pending_ops, engine->pending_ops.count + 1);
    return (uint32_t)engine->pending_ops.count++;
}

static inline void pending_op_release(struct engine *engine, uint32_t id)
{
    struct pending_op *pending = &engine->pending_ops.items[id];
    if (!pending->queued && !pending->held) {
        pending->next = engine->free_pending_op;
        engine->free_pending_op = id;
    }
}

/* matching/messages.c */

/* Posts a send, receive or probe. Sets `*held` to its pending op, which the caller must later
 * complete or release, or to 0 if by the rules its completion does not wait for the partner. */
bool message_post(struct engine *engine, struct thread_state *thread, const struct op *op,
                  uint32_t *held);

/* Makes the thread's step depend on the partner of that pending op, or wait for one. */
bool message_complete(struct engine *engine, struct thread_state *thread, uint32_t id);

/* At the end of the replay: reports the sends and receives that found no partner. */
void messages_report(struct engine *engine);

/* matching/collectives.c */

void collectives_init(struct engine *engine);
void collectives_free(struct engine *engine);

/* Enters the rank's next collective on op->comm. handle->instance is 0 if by the rules it waits for
 * no other member. Otherwise pass the handle to collective_await or collective_abandon. */
bool collective_join(struct engine *engine, struct thread_state *thread, const struct op *op,
                     struct collective_handle *handle);
void collective_await(struct engine *engine, struct thread_state *thread,
                      struct collective_handle handle);
bool collective_abandon(struct engine *engine, struct collective_handle handle);

/* Performs an OP_SKIPPED_COLLECTIVES. */
bool collectives_skip(struct engine *engine, const struct thread_state *thread,
                      const struct op *op);

/* When the thread's step ends: makes it depend on the collectives that it awaited. */
bool collectives_leave(struct engine *engine, struct thread_state *thread);

/* At the end of the replay: closes and reports the instances that some member never joined. */
bool collectives_report(struct engine *engine);

/* exchange.c */

void exchange_init(struct engine *engine);
void exchange_free(struct engine *engine);

/* Queues an op for the other processes that own its peer or a member of its communicator. OP_NONE
 * tells all of them that the thread has ended. */
void exchange_add_op(struct engine *engine, const struct thread_state *thread, const struct op *op);

/* Sends the queued ops and performs those that arrive. `*had_ops` says whether any process sent
 * one. If none did, `stall` has become the earliest over all processes. */
bool exchange_ops(struct engine *engine, struct stall *stall, bool *had_ops);

/* Gives every process the report for the whole trace. */
bool exchange_merge_reports(struct engine *engine);

#endif
