/* The state of the replay of one part of a trace, for the files that make up the engine and no
 * others:
 *
 *   replay.c                        runs each thread until it must wait
 *   stalls.c                        decides what happens when none can run
 *   exchange.c, parts.c             pass records between the parts; start the parts
 *   matching/messages.c             matches sends with receives
 *   matching/collectives.c          matches collectives, with collective_*.c beside it
 *
 * A function here that returns false has set engine.error, because a model's callback failed, a
 * block could not be read or another part failed. */
#ifndef SIMULATOR_REPLAY_ENGINE_H
#define SIMULATOR_REPLAY_ENGINE_H

#include "common/heap.h"
#include "common/map.h"
#include "simulator/replay/replay.h"

enum thread_status {
    THREAD_READY,
    THREAD_BLOCKED, /* in a step that waits for calls of other threads */
    THREAD_ASKING,  /* its step can end once other parts have told it more about a collective */
    THREAD_PAUSED,  /* it has too many unmatched operations, and lets the others catch up */
    THREAD_BEHIND,  /* another thread of its rank must enter an earlier call first */
    THREAD_DONE,
};

/* Refers to one participant of one collective instance (see matching/collectives.h). */
struct collective_handle {
    uint32_t instance; /* an index in engine.instances, or 0 for none */
    uint32_t slot;
};

/* How far the replay of one thread has come. */
struct thread_state {
    struct call_entry *entry; /* of the current step. Its lanes are the thread's clock */
    int64_t awaited_ns;       /* the latest recorded entry of the calls that this step waited for */
    uint32_t index;           /* in engine.threads */
    int32_t rank;
    enum thread_status status;
    bool loaded;  /* the cursor is on a step that has not been left yet */
    bool entered; /* and the ops of that step have been performed */
    bool is_in_stalled;
    uint32_t missing;  /* how many messages and collectives the step still waits for */
    uint32_t required; /* how many of those are NEED_ALWAYS */
    uint32_t epoch; /* counts its broken waits, so that a partner can tell it has come too late */
    uint32_t next_sibling; /* a circular list of the rank's threads that communicate */
    uint32_t next_ready;   /* the next thread in the ready queue + 1, or 0 */

    /* It is paused when its unmatched operations and its lead exceed the limit by more than the
     * requests that the program itself has had open at once. */
    uint32_t most_requests;
    int64_t in_flight, in_flight_limit;
    int64_t lead; /* in collectives on `last_comm`, over the slowest member; may be out of date */
    uint64_t last_sequence;
    uint32_t last_comm;
    uint32_t first_watched; /* of the watched sends that the current step completes, or 0 */

    id_array requests; /* by op.request: the id of its pending op */
    ARRAY(struct collective_handle) awaited_collectives; /* by the current step */
    struct cursor cursor;
};

struct envelope {
    uint32_t comm, tag; /* the low half of the tag, which is all of it in MPI */
    int32_t source, destination;
};

/* A send, a receive, a probe or a non-blocking collective that has been posted. It is freed once it
 * is neither `queued` nor `held`. A call entry follows it (pending_entry). */
struct pending_op {
    uint64_t bytes; /* or how many skipped messages it stands for */
    union {
        /* While it is the head of a queue: the head of the next in its bucket, and its own tail. */
        struct {
            uint32_t next_queue, last;
        };
        int64_t posted_ns; /* once it has a partner */
        struct collective_handle handle;
    };
    struct envelope envelope;
    uint32_t tag_high;
    uint32_t next; /* in its message queue, or in the free list */
    uint32_t routine;
    uint32_t owner; /* the thread that posted it + 1, or 0 if it is another part's */
    union {
        struct {
            uint32_t waiter, waiter_epoch; /* the thread that is blocked on it + 1, and its epoch */
        };
        uint32_t next_watched; /* after thread_state.first_watched */
        /* Of a watched send that a call has completed, counted from its posting: the span in which
         * the posting of the receive would show that it waited. UINT32_MAX is too late to tell. */
        struct {
            uint32_t waits_from_ns, ends_ns;
        };
    };
    uint8_t kind, need, mode;
    bool queued;  /* it is in a message queue, waiting for a partner */
    bool held;    /* a call has yet to complete it */
    bool watched; /* a send that needs nothing, under rules.watches_sends */
};

/* When no thread can run: the paused one and the blocked one that are earliest in recorded time.
 * The key is the resume_priority (see stalls.c) and the value the thread's index in the trace. */
struct stall {
    struct heap_item paused, blocked;
    bool wants_review; /* see messages_review */
};

/* What a part reports at the end, and then all of them together. */
struct part_report {
    struct replay_report report;
    bool has_reviewed; /* a wait was ended by messages_review */
    bool has_orphan;   /* an op of NEED_ALWAYS has no partner */
    /* A step ended at the very time at which a call that it needs was entered, and that call came
     * straight after its thread's last step. Which of the two goes first is then open. */
    bool has_tie;
    bool too_slow; /* the parts gave up, because fewer would be faster */
};

/* The range of engine.allowance. */
enum { LEAST_ALLOWANCE = 4, MOST_ALLOWANCE = 512 };

struct collective_instance;
struct comm_state;

struct engine {
    const struct trace *trace;
    struct part *part;
    const struct rules *rules;
    const struct replay_model *models, *models_end;
    size_t pairs, entry_bytes; /* the lanes of the first model, and a call entry with them */
    struct part_report outcome;
    struct error *error;

    struct thread_state *threads; /* of this part */
    size_t thread_count;
    uint32_t first_ready, last_ready; /* the queue of ready threads, as thread + 1 */
    id_array asking;                  /* the threads in THREAD_ASKING */
    int64_t allowance;                /* see thread_state.in_flight_limit */
    uint64_t steps, all_steps;        /* entered so far, and those that all parts have to replay */
    uint64_t round_end;               /* the count of steps at which the round ends */

    id_array stalled;     /* threads that stopped running since the two heaps were updated */
    heap paused, blocked; /* threads by resume_priority; an entry may be out of date */
    /* A review is made when the work since the last, counted in pending ops, exceeds its cost. */
    uint64_t review_credit, steps_at_review;
    struct map sent_bounds; /* by (rank, part) */

    uint32_t *live_threads; /* for each rank of this part, how many of its threads have not ended */
    /* For each rank of the trace: INT64_MAX once it has ended. Until then, if it is another part's,
     * a recorded time before which it enters no more calls. */
    int64_t *bounds_ns;
    bool some_absent;  /* a rank has ended, or has skipped collectives */
    bool newly_absent; /* one of this part's has ended since the collectives were looked over */

    byte_array pending_ops; /* by id; 0 is not used */
    size_t pending_op_bytes;
    uint32_t pending_op_count, free_pending_op; /* the second is the head of the free list */
    uint32_t *buckets; /* by the hash of an envelope: a list of the heads of message queues */
    size_t bucket_count, queue_count;
    struct map shared_requests; /* from (rank, request) to a pending op, for MODE_SHARED */

    ARRAY(struct collective_instance) instances; /* by id; 0 is not used */
    uint32_t free_instance;                      /* the head of the free list */
    struct map open_instances;                   /* by (communicator, sequence number) */
    struct map remote_slots;                     /* from (instance, position) to slot + 1 */
    struct map memberships;                      /* by a communicator's two groups */
    struct comm_state *comms;
    size_t participant_bytes, sequence_bytes; /* memory that the collectives take */
    struct call_entry *scratch;

    size_t outgoing_bytes;                     /* of the records for the next exchange */
    uint64_t exchanges, stalls_expected_until; /* the second is a count of the first */
    int64_t start_ns, busy_ns, resumed_ns;     /* on the clock, for part_report.too_slow */
};

#define FOR_EACH_MODEL(model, engine)                                                              \
    for (const struct replay_model *(model) = (engine)->models; /* NOLINT(bugprone-*) */           \
         (model) < (engine)->models_end; (model)++)

static inline void entry_copy(const struct engine *engine, struct call_entry *to,
                              const struct call_entry *from)
{
    to->real_ns = from->real_ns;
    to->thread = from->thread;
    to->is_immediate = from->is_immediate;
    lanes_copy(to->lanes, from->lanes, engine->pairs);
}

/* replay.c */

/* Replays the part. Afterwards engine->outcome is its report. `engine` must be zeroed but for its
 * part, rules, models and error. */
bool engine_run(struct engine *engine, const id_array *threads);

static inline void engine_make_ready(struct engine *engine, struct thread_state *thread)
{
    thread->status = THREAD_READY;
    thread->next_ready = 0;
    *(engine->first_ready ? &engine->threads[engine->last_ready - 1].next_ready
                          : &engine->first_ready) = thread->index + 1;
    engine->last_ready = thread->index + 1;
}

/* Adds the thread to engine.stalled. */
static inline void engine_note_stall(struct engine *engine, struct thread_state *thread)
{
    if (!thread->is_in_stalled)
        engine->stalled.items[engine->stalled.count++] = thread->index;
    thread->is_in_stalled = true;
}

static inline bool rank_has_ended(const struct engine *engine, int32_t rank)
{
    return engine->some_absent && engine->bounds_ns[rank] == INT64_MAX;
}

/* No call that the thread has yet to enter begins before this recorded time. */
static inline int64_t next_entry_bound(const struct thread_state *thread)
{
    if (thread->status == THREAD_DONE)
        return INT64_MAX;
    if (thread->loaded && !thread->entered)
        return thread->cursor.step.enter_ns;
    return thread->cursor.next_block ? thread->cursor.step.leave_ns
                                     : thread->cursor.thread->begin_ns;
}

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

/* Makes the thread's step end no earlier than the entry of another call. It has no effect if the
 * need is NEED_IF_ENTERED and the step had really ended before that. */
static inline void engine_depend(struct engine *engine, struct thread_state *thread, enum need need,
                                 const struct dependency *dependency)
{
    int64_t entry_ns = dependency->entry->real_ns;
    if (entry_ns > thread->cursor.step.leave_ns && need == NEED_IF_ENTERED)
        return;
    if (UNLIKELY(entry_ns == thread->cursor.step.leave_ns))
        engine->outcome.has_tie |= dependency->entry->is_immediate;
    thread->awaited_ns = MAXIMUM(thread->awaited_ns, entry_ns);
    FOR_EACH_MODEL (model, engine)
        if (model->on_dependency)
            model->on_dependency(model->context, thread->index, &thread->cursor, dependency);
}

static inline struct pending_op *pending_op_at(const struct engine *engine, uint32_t id)
{
    return (struct pending_op *)(void *)(engine->pending_ops.items + id * engine->pending_op_bytes);
}

/* Of the call that posted it while it is queued, and afterwards of its partner's. With
 * replay_model.keeps_posted, the lanes of the first follow. */
static inline struct call_entry *pending_entry(struct pending_op *pending)
{
    return (struct call_entry *)(void *)(pending + 1);
}

/* Gives the id of an uninitialized pending op. Pointers to the others become invalid. */
static inline uint32_t pending_op_create(struct engine *engine)
{
    uint32_t id = engine->free_pending_op;
    if (id) {
        engine->free_pending_op = pending_op_at(engine, id)->next;
        return id;
    }
    buffer_add(&engine->pending_ops, engine->pending_op_bytes);
    return engine->pending_op_count++;
}

static inline void pending_op_release(struct engine *engine, struct pending_op *pending,
                                      uint32_t id)
{
    if (!pending->queued && !pending->held) {
        pending->next = engine->free_pending_op;
        engine->free_pending_op = id;
    }
}

/* stalls.c */

struct stall stall_find(struct engine *engine);

/* Gets the replay going again, from the earliest stall over all parts. False if there is none,
 * because all threads are done. */
bool stall_end(struct engine *engine, struct stall stall);

/* No call that the rank has yet to enter, as far as this part knows, begins before this time. */
int64_t rank_entry_bound(const struct engine *engine, int32_t rank);

/* An exchange takes about as long as a review of so many pending ops. */
enum { EXCHANGE_CREDIT = 256 };

/* exchange.c */

/* Every record that the parts exchange begins with a byte of this type. */
enum record_type { RECORD_MESSAGE, RECORD_COLLECTIVE, RECORD_BOUND, RECORD_LOG };

/* Room for a record to another part. */
static inline void *exchange_add(struct engine *engine, unsigned part, size_t size)
{
    engine->outgoing_bytes += size;
    return buffer_add(&engine->part->outboxes[part], size);
}

void exchange_add_bound(struct engine *engine, unsigned part, int32_t rank, int64_t bound_ns);

/* One round: sends the records, and performs those that arrive. Sets `*goes_on`, which is false on
 * all parts when the replay has ended or must stop. */
bool exchange_round(struct engine *engine, bool *goes_on);

/* Whether the replay cannot go on: it has overflowed, or was to stop at a fault. */
static inline bool engine_must_stop(const struct engine *engine)
{
    return engine->rules->checks ? replay_found_faults(&engine->outcome.report)
                                 : engine->outcome.report.overflowed;
}

/* matching/messages.c */

void messages_init(struct engine *engine);

/* Posts a send, receive or probe. Sets `*held` to its pending op, which the caller must later
 * complete or release, or to 0 if by the rules its completion does not wait for the partner. */
bool message_post(struct engine *engine, struct thread_state *thread, const struct op *op,
                  uint32_t *held);

/* Performs a RECORD_MESSAGE, and moves `*at` past it. The records go on until `end`. */
bool message_receive(struct engine *engine, const void **at, const void *end);

/* Makes the thread's step depend on the partner of that pending op, or wait for one. */
bool message_complete(struct engine *engine, struct thread_state *thread, uint32_t id);
/* Notes what the step that ends shows of the eager limit. */
void messages_leave(struct engine *engine, struct thread_state *thread);

/* Ends every wait of NEED_IF_ENTERED whose peer is known to come too late, and tells other parts
 * how far the ranks are for which they wait. Breaking such waits one by one, in the order of time,
 * would take an exchange for each. */
void messages_review(struct engine *engine);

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

/* Closes the instances whose missing members have ended. */
bool collectives_note_absences(struct engine *engine);

/* Brings thread->lead up to date. */
void collectives_update_lead(const struct engine *engine, struct thread_state *thread);

/* The thread is paused, and is to go on when the other members have caught up with its lead. */
void collectives_note_pause(struct engine *engine, const struct thread_state *thread);

/* matching/collective_exit.c */

/* Ends the thread's waits for collectives. False if it cannot leave them before other parts have
 * answered a question, which this asks. */
bool collectives_can_leave(struct engine *engine, struct thread_state *thread);

/* When the thread's step ends: makes it depend on the collectives that it awaited. */
bool collectives_leave(struct engine *engine, struct thread_state *thread);

/* matching/collective_records.c. Performs a RECORD_COLLECTIVE, and moves `*at` past it. */
bool collective_receive(struct engine *engine, const void **at);

#endif
