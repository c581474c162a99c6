/* Matches sends with receives. Each envelope (communicator, source, destination and tag) has a
 * queue of the operations that have no partner yet: either sends, or receives and probes. The heads
 * of the queues are the entries of a hash table, so tags that never repeat take no memory.
 *
 * An op whose peer is in another part is sent there too, and performed on behalf of its thread,
 * which never waits there. So both ends see the same queue, and match as one part would. */
#include "simulator/replay/engine.h"

/* An op as it is posted, and as it is sent to another part. There its call's entry follows it. */
struct posting {
    uint8_t type, kind, mode, need;
    struct envelope envelope;
    uint32_t tag_high;
    uint64_t bytes;
};

static bool sends(unsigned kind)
{
    return kind == OP_SEND || kind == OP_SKIPPED_SENDS;
}

static bool is_skipped(unsigned kind)
{
    return kind == OP_SKIPPED_SENDS || kind == OP_SKIPPED_RECVS;
}

static int32_t own_rank(const struct pending_op *pending)
{
    return sends(pending->kind) ? pending->envelope.source : pending->envelope.destination;
}

static int32_t peer_rank(const struct pending_op *pending)
{
    return sends(pending->kind) ? pending->envelope.destination : pending->envelope.source;
}

static int64_t tag_of(const struct pending_op *pending)
{
    return (int64_t)((uint64_t)pending->tag_high << 32 | pending->envelope.tag);
}

static lane_pair *posted_lanes(const struct engine *engine, struct pending_op *pending)
{
    return pending_entry(pending)->lanes + engine->pairs;
}

void messages_init(struct engine *engine)
{
    engine->pending_op_bytes =
        sizeof(struct pending_op) + engine->entry_bytes +
        (engine->models->keeps_posted ? engine->pairs * sizeof(lane_pair) : 0);
    *pending_op_at(engine, pending_op_create(engine)) = (struct pending_op){0};
    engine->bucket_count = 256;
    engine->buckets = allocate(engine->bucket_count, sizeof *engine->buckets);
}

/* The queues of one receiver from consecutive ranks get consecutive buckets, for the cache's sake.
 */
static inline uint32_t *bucket_of(const struct engine *engine, const struct envelope *envelope)
{
    uint64_t hash = (((uint64_t)envelope->comm << 32 | envelope->tag) * 0x9E3779B97F4A7C15U +
                     (uint32_t)envelope->destination * 0xC2B2AE3D27D4EB4FU) >>
                    32;
    return &engine->buckets[(hash + (uint32_t)envelope->source) & (engine->bucket_count - 1)];
}

static void grow_buckets(struct engine *engine)
{
    uint32_t *old = engine->buckets;
    size_t old_count = engine->bucket_count;
    engine->bucket_count *= 2;
    engine->buckets = allocate(engine->bucket_count, sizeof *engine->buckets);
    for (size_t i = 0; i < old_count; i++) {
        for (uint32_t id = old[i], next; id; id = next) {
            struct pending_op *head = pending_op_at(engine, id);
            uint32_t *bucket = bucket_of(engine, &head->envelope);
            next = head->next_queue;
            head->next_queue = *bucket;
            *bucket = id;
        }
    }
    free(old);
}

/* The place that holds the id of the queue's head, or that holds 0 if the queue is empty. Ops with
 * MODE_SIGNAL have queues apart from messages. */
static inline uint32_t *find_queue(const struct engine *engine, const struct posting *posting)
{
    const struct envelope *wanted = &posting->envelope;
    uint32_t *link = bucket_of(engine, wanted);
    for (struct pending_op *head; *link; link = &head->next_queue) {
        head = pending_op_at(engine, *link);
        if (head->envelope.source == wanted->source &&
            head->envelope.destination == wanted->destination &&
            head->envelope.tag == wanted->tag && head->envelope.comm == wanted->comm &&
            !((head->mode ^ posting->mode) & MODE_SIGNAL))
            break;
    }
    return link;
}

static inline void take_head(struct engine *engine, uint32_t *queue, const struct pending_op *head)
{
    if (!head->next) {
        *queue = head->next_queue;
        engine->queue_count--;
        return;
    }
    struct pending_op *second = pending_op_at(engine, head->next);
    second->next_queue = head->next_queue;
    second->last = head->last;
    *queue = head->next;
}

/* A call that waits for other messages too shows that a send waited only if the receive was posted
 * after those were, and shortly before the call ended. */
static inline void note_completion(struct pending_op *send, int64_t posted_ns,
                                   const struct thread_state *thread)
{
    const struct step *step = &thread->cursor.step;
    int64_t free_ns = MAXIMUM(step->enter_ns, thread->awaited_ns),
            least_ns = step->op_count > 1 ? (step->leave_ns - free_ns) / 4 * 3 : 0,
            from_ns = free_ns + MAXIMUM(least_ns, LEAST_EAGER_WAIT_NS);
    send->waits_from_ns = (uint32_t)CLAMP(from_ns - posted_ns, 0, UINT32_MAX);
    send->ends_ns = (uint32_t)CLAMP(step->leave_ns - posted_ns, 0, UINT32_MAX);
}

/* For a watched send that has both been completed and found its receive. */
static inline void judge_send(struct engine *engine, const struct pending_op *send,
                              int64_t receive_posted_ns)
{
    if (receive_posted_ns == NO_TIME || send->ends_ns == UINT32_MAX)
        return;
    const struct rank *ranks = engine->trace->ranks.items;
    bool leaves_node =
        ranks[own_rank(send)].texts[TEXT_NODE] != ranks[peer_rank(send)].texts[TEXT_NODE];
    int64_t after_ns = receive_posted_ns - send->posted_ns;
    if (after_ns > send->ends_ns || after_ns >= send->waits_from_ns)
        eager_note_send(&engine->outcome.report.eager, leaves_node, send->bytes,
                        after_ns <= send->ends_ns);
}

/* Makes the thread's step depend on the op's partner, and tells the model. */
static inline bool apply(struct engine *engine, struct thread_state *thread,
                         struct pending_op *pending, const struct call_entry *partner)
{
    const struct replay_model *model = engine->models;
    if (partner->real_ns == NO_TIME)
        return true;
    engine_depend(engine, thread, pending->need,
                  &(struct dependency){partner, pending->bytes, pending->kind, pending->mode, 0,
                                       pending->posted_ns, posted_lanes(engine, pending)});
    if (!model->on_message || pending->kind != OP_RECV || pending->mode & MODE_SIGNAL)
        return true;
    struct message message = {partner->thread,    thread->entry->thread,        partner->real_ns,
                              pending->posted_ns, thread->cursor.step.leave_ns, tag_of(pending),
                              pending->bytes};
    return model->on_message(model->context, &message);
}

static struct fault fault_of(const struct pending_op *pending, int64_t posted_ns)
{
    return (struct fault){
        1, posted_ns, own_rank(pending), peer_rank(pending), pending->routine, tag_of(pending)};
}

/* What a skipped op is to its partner. */
static const struct call_entry unrecorded = {NO_TIME};

static inline void keep_partner(const struct engine *engine, struct pending_op *pending,
                                const struct call_entry *partner)
{
    if (partner == &unrecorded)
        pending_entry(pending)->real_ns = NO_TIME;
    else if (pending->held)
        entry_copy(engine, pending_entry(pending), partner);
}

/* Gives an op that has been taken out of its queue its partner, and wakes the thread that waits for
 * it. If that wait has been broken meanwhile, the calls waited for each other in a cycle. */
static inline bool resolve(struct engine *engine, struct pending_op *pending, uint32_t id,
                           const struct call_entry *partner)
{
    bool applied = true;
    pending->queued = false;
    pending->posted_ns = pending_entry(pending)->real_ns;
    keep_partner(engine, pending, partner);
    if (pending->watched && !pending->held)
        judge_send(engine, pending, partner->real_ns);
    if (pending->owner) {
        struct thread_state *owner = &engine->threads[pending->owner - 1];
        if (--owner->in_flight == owner->in_flight_limit - engine->allowance / 2 &&
            owner->status == THREAD_PAUSED)
            engine_make_ready(engine, owner);
    }
    if (!pending->watched && pending->waiter) {
        struct thread_state *waiter = &engine->threads[pending->waiter - 1];
        if (waiter->epoch == pending->waiter_epoch) {
            applied = apply(engine, waiter, pending, partner);
            engine_satisfy(engine, waiter, pending->need);
        } else if (pending->need == NEED_ALWAYS && partner != &unrecorded) {
            fault_note(&engine->outcome.report.cycles, fault_of(pending, pending->posted_ns));
        }
    }
    pending_op_release(engine, pending, id);
    return applied;
}

static void note_unmatched(struct engine *engine, const struct pending_op *pending,
                           int64_t posted_ns)
{
    struct replay_report *report = &engine->outcome.report;
    engine->outcome.has_orphan |= pending->need == NEED_ALWAYS;
    /* A peer that stopped recording on purpose may well have matched it. */
    if (pending->mode & MODE_SIGNAL || engine->trace->threads.items[peer_rank(pending)].stopped ||
        !pending->owner)
        return;
    if (pending->kind == OP_SEND || pending->kind == OP_RECV)
        fault_note(pending->kind == OP_SEND ? &report->unmatched_sends
                                            : &report->unmatched_receives,
                   fault_of(pending, posted_ns));
}

/* Pairs as many as both stand for, as an OP_SKIPPED_* may stand for many. Clears pending->queued if
 * it is used up, and says whether the head is. */
static inline bool pair_off(struct engine *engine, struct pending_op *pending,
                            struct pending_op *head)
{
    if (!is_skipped(pending->kind) && !is_skipped(head->kind)) {
        pending->queued = false;
        engine->outcome.report.messages +=
            !(pending->mode & MODE_SIGNAL) && (sends(pending->kind) ? head : pending)->owner;
        return true;
    }
    uint64_t mine = is_skipped(pending->kind) ? pending->bytes : 1,
             theirs = is_skipped(head->kind) ? head->bytes : 1, pairs = MINIMUM(mine, theirs);
    pending->queued = mine > pairs;
    pending->bytes -= pending->queued ? pairs : 0;
    head->bytes -= theirs > pairs ? pairs : 0;
    return theirs == pairs;
}

/* Matches a new op against its queue. Clears its `queued` if it found a partner, and sets
 * `*is_empty` if the queue is empty afterwards. */
static inline bool match(struct engine *engine, struct pending_op *pending,
                         const struct call_entry *entry, uint32_t *queue, bool *is_empty)
{
    while (pending->queued && !*is_empty) {
        uint32_t id = *queue;
        struct pending_op *head = pending_op_at(engine, id);
        if (sends(head->kind) == sends(pending->kind))
            break;
        if (head->kind != OP_PROBE) {
            keep_partner(engine, pending,
                         is_skipped(head->kind) ? &unrecorded : pending_entry(head));
            if (pending->kind == OP_PROBE) {
                pending->queued = false;
                break;
            }
            if (!pair_off(engine, pending, head))
                break;
        }
        *is_empty = !head->next;
        take_head(engine, queue, head);
        if (!resolve(engine, head, id, is_skipped(pending->kind) ? &unrecorded : entry))
            return false;
    }
    return true;
}

static inline void enqueue(struct engine *engine, struct pending_op *pending, uint32_t id,
                           uint32_t *queue, bool is_empty)
{
    if (is_empty) {
        pending->next_queue = *queue;
        *queue = pending->last = id;
        if (++engine->queue_count > engine->bucket_count / 4)
            grow_buckets(engine);
    } else {
        struct pending_op *head = pending_op_at(engine, *queue);
        pending_op_at(engine, head->last)->next = id;
        head->last = id;
    }
}

/* `thread` is NULL for the op of another part. */
__attribute__((always_inline)) static inline bool
post(struct engine *engine, struct thread_state *thread, const struct posting *posting,
     const struct call_entry *entry, bool is_watched, uint32_t *held)
{
    uint32_t id = pending_op_create(engine), *queue = find_queue(engine, posting);
    struct pending_op *pending = pending_op_at(engine, id);
    pending->bytes = posting->bytes;
    pending->posted_ns = entry->real_ns;
    pending->tag_high = posting->tag_high;
    pending->envelope.tag = posting->envelope.tag;
    pending->envelope.comm = posting->envelope.comm;
    pending->envelope.source = posting->envelope.source;
    pending->envelope.destination = posting->envelope.destination;
    pending->next = pending->waiter = 0;
    pending->routine = thread ? thread->cursor.step.routine : 0;
    pending->owner = thread ? thread->index + 1 : 0;
    pending->kind = posting->kind;
    pending->need = posting->need;
    pending->mode = posting->mode;
    pending->queued = !is_skipped(posting->kind) || posting->bytes > 0;
    pending->watched = is_watched;
    pending->held = is_watched || (thread && posting->need != NEED_NOTHING);
    pending_entry(pending)->real_ns = NO_TIME;
    if (engine->models->keeps_posted)
        lanes_copy(posted_lanes(engine, pending), entry->lanes, engine->pairs);

    bool is_empty = !*queue;
    if (!match(engine, pending, entry, queue, &is_empty))
        return false;
    if (pending->queued && rank_has_ended(engine, peer_rank(pending))) {
        pending->queued = false;
        note_unmatched(engine, pending, entry->real_ns);
    }
    if (pending->queued) {
        entry_copy(engine, pending_entry(pending), entry);
        enqueue(engine, pending, id, queue, is_empty);
        if (thread)
            thread->in_flight++;
    }
    *held = pending->held ? id : 0;
    pending_op_release(engine, pending, id);
    return true;
}

static inline struct envelope envelope_of(const struct op *op, int32_t rank)
{
    return (struct envelope){op->comm, (uint32_t)op->tag, sends(op->kind) ? rank : op->peer,
                             sends(op->kind) ? op->peer : rank};
}

static inline struct posting posting_of(const struct op *op, enum need need, int32_t rank)
{
    return (struct posting){RECORD_MESSAGE,
                            op->kind,
                            op->mode,
                            (uint8_t)need,
                            envelope_of(op, rank),
                            (uint32_t)((uint64_t)op->tag >> 32),
                            op->bytes};
}

/* With very many queues, each search would wait for the memory twice. So the bucket of a later op
 * is fetched ahead, and the first head in the bucket of a sooner one. */
enum { MANY_QUEUES = 1 << 12, BUCKETS_AHEAD = 8, HEADS_AHEAD = 4 };

__attribute__((always_inline)) static inline void prefetch_queues(const struct engine *engine,
                                                                  const struct envelope *sooner,
                                                                  const struct envelope *later)
{
    const char *head = (const char *)pending_op_at(engine, *bucket_of(engine, sooner));
    __builtin_prefetch(bucket_of(engine, later));
    __builtin_prefetch(head);
    __builtin_prefetch(head + sizeof(struct pending_op));
    __builtin_prefetch(head + engine->pending_op_bytes - 1);
}

bool message_post(struct engine *engine, struct thread_state *thread, const struct op *op,
                  uint32_t *held)
{
    enum need need = rule_for_message(engine->rules, op);
    *held = 0;
    if (op->kind == OP_PROBE && need == NEED_NOTHING)
        return true;
    /* The ops that follow in the block are often those of the next steps. */
    const struct op *next = thread->cursor.step.ops;
    if (engine->queue_count > MANY_QUEUES &&
        (const struct op *)(const void *)thread->cursor.view.samples - next > BUCKETS_AHEAD) {
        struct envelope sooner = envelope_of(next + HEADS_AHEAD, thread->rank),
                        later = envelope_of(next + BUCKETS_AHEAD, thread->rank);
        prefetch_queues(engine, &sooner, &later);
    }
    if (!part_owns(engine->part, op->peer) && op->kind != OP_PROBE) {
        struct posting *record = exchange_add(engine, part_owner(engine->part, op->peer),
                                              sizeof *record + engine->entry_bytes);
        *record = posting_of(op, need, thread->rank);
        entry_copy(engine, (void *)(record + 1), thread->entry);
    }
    struct posting posting = posting_of(op, need, thread->rank);
    return post(engine, thread, &posting, thread->entry,
                engine->rules->watches_sends && need == NEED_NOTHING &&
                    send_shows_eager_limit(op) && op->peer != thread->rank,
                held);
}

bool message_receive(struct engine *engine, const void **at, const void *end)
{
    /* The records that follow are mostly messages too. Others only give a useless hint. */
    size_t size = sizeof(struct posting) + engine->entry_bytes;
    const uint8_t *next = *at;
    if (engine->queue_count > MANY_QUEUES &&
        (size_t)((const uint8_t *)end - next) >= (BUCKETS_AHEAD + 1) * size)
        prefetch_queues(
            engine, &((const struct posting *)(const void *)(next + HEADS_AHEAD * size))->envelope,
            &((const struct posting *)(const void *)(next + BUCKETS_AHEAD * size))->envelope);
    const struct posting *posting = buffer_take(at, sizeof *posting);
    uint32_t held;
    return post(engine, NULL, posting, buffer_take(at, engine->entry_bytes), false, &held);
}

bool message_complete(struct engine *engine, struct thread_state *thread, uint32_t id)
{
    struct pending_op *pending = pending_op_at(engine, id);
    if (pending->watched) {
        pending->next_watched = thread->first_watched;
        thread->first_watched = id;
        return true;
    }
    pending->held = false;
    if (pending->queued) {
        pending->waiter = thread->index + 1;
        pending->waiter_epoch = thread->epoch;
        thread_await(thread, pending->need);
        return true;
    }
    bool applied = apply(engine, thread, pending, pending_entry(pending));
    pending_op_release(engine, pending, id);
    return applied;
}

void messages_leave(struct engine *engine, struct thread_state *thread)
{
    while (thread->first_watched) {
        uint32_t id = thread->first_watched;
        struct pending_op *send = pending_op_at(engine, id);
        int64_t entry_ns = pending_entry(send)->real_ns;
        thread->first_watched = send->next_watched;
        send->held = false;
        note_completion(send, send->queued ? entry_ns : send->posted_ns, thread);
        if (!send->queued)
            judge_send(engine, send, entry_ns);
        pending_op_release(engine, send, id);
    }
}

static void tell_bound(struct engine *engine, unsigned part, int32_t rank, int64_t bound_ns)
{
    struct map_entry *sent = map_place(&engine->sent_bounds, (uint64_t)rank, part);
    uint64_t value = (uint64_t)bound_ns ^ (uint64_t)NO_TIME; /* never 0 */
    if (sent->value != value)
        exchange_add_bound(engine, part, rank, bound_ns);
    map_fill(&engine->sent_bounds, sent, value);
}

void messages_review(struct engine *engine)
{
    for (uint32_t id = 1; id < engine->pending_op_count; id++) {
        struct pending_op *pending = pending_op_at(engine, id);
        if (!pending->queued || pending->need != NEED_IF_ENTERED)
            continue;
        int64_t bound_ns = rank_entry_bound(engine, peer_rank(pending));
        struct thread_state *waiter =
            pending->waiter ? &engine->threads[pending->waiter - 1] : NULL;
        if (!pending->owner && bound_ns > pending_entry(pending)->real_ns) {
            tell_bound(engine, part_owner(engine->part, own_rank(pending)), peer_rank(pending),
                       bound_ns);
        } else if (waiter && waiter->epoch == pending->waiter_epoch &&
                   bound_ns > waiter->cursor.step.leave_ns) {
            pending->waiter = 0;
            engine_satisfy(engine, waiter, NEED_IF_ENTERED);
            engine->review_credit += EXCHANGE_CREDIT;
            engine->outcome.has_reviewed = true;
        }
    }
}

void messages_report(struct engine *engine)
{
    for (uint32_t id = 1; id < engine->pending_op_count; id++) {
        struct pending_op *pending = pending_op_at(engine, id);
        if (pending->queued)
            note_unmatched(engine, pending, pending_entry(pending)->real_ns);
    }
}
