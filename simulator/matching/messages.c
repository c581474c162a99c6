/* Matches sends with receives. Each envelope (communicator, source, destination and tag) has a
 * queue of the operations that have no partner yet: either sends, or receives and probes. An empty
 * queue is removed, so tags that never repeat take no memory. */
#include "simulator/replay/engine.h"

/* In a queue's key, keeps ops with MODE_SIGNAL apart from messages. */
#define SIGNAL_BIT (UINT64_C(1) << 63)

static bool sends(unsigned kind)
{
    return kind == OP_SEND || kind == OP_SKIPPED_SENDS;
}

static bool is_skipped(unsigned kind)
{
    return kind == OP_SKIPPED_SENDS || kind == OP_SKIPPED_RECVS;
}

/* Makes the thread's step depend on the op's partner, if it has one, and tells the model. */
static bool apply(struct engine *engine, struct thread_state *thread,
                  const struct pending_op *pending)
{
    if (pending->other.real_ns == NO_TIME)
        return true;
    if (thread_depend(thread, pending->need, pending->other) && engine->model->on_dependency)
        engine->model->on_dependency(
            engine->model->context, thread_id(engine, thread), &thread->cursor.step,
            &(struct dependency){pending->other, pending->own, pending->bytes,
                                 pending->other_thread, pending->kind, pending->mode});
    if (engine->model->on_eager_send && pending->kind == OP_SEND &&
        pending->other.real_ns > thread->cursor.step.leave_ns)
        engine->model->on_eager_send(engine->model->context, pending->bytes);
    if (!engine->model->on_message || pending->kind != OP_RECV || pending->signal)
        return true;
    struct message message = {
        pending->other_thread, thread_id(engine, thread),    pending->other.real_ns,
        pending->own.real_ns,  thread->cursor.step.leave_ns, pending->tag,
        pending->bytes};
    return engine->model->on_message(engine->model->context, &message);
}

static struct fault fault_of(const struct engine *engine, const struct pending_op *pending,
                             int32_t peer)
{
    return (struct fault){1,    pending->own.real_ns, engine->threads[pending->thread].rank,
                          peer, pending->routine,     pending->tag};
}

static void set_partner(struct pending_op *pending, const struct pending_op *partner)
{
    pending->other =
        is_skipped(partner->kind) ? (struct time_pair){NO_TIME, NO_TIME} : partner->own;
    pending->other_thread = partner->thread;
}

/* Gives the op at the head of a queue its partner, takes it out, and wakes the thread that waits
 * for it. If that wait has been broken meanwhile, the calls waited for each other in a cycle. */
static bool resolve(struct engine *engine, uint32_t id, const struct pending_op *partner)
{
    struct pending_op *pending = &engine->pending_ops.items[id];
    bool applied = true;
    set_partner(pending, partner);
    pending->queued = false;
    engine->threads[pending->thread].in_flight--;
    if (pending->waiter) {
        struct thread_state *waiter = &engine->threads[pending->waiter - 1];
        if (waiter->epoch == pending->waiter_epoch) {
            applied = apply(engine, waiter, pending);
            engine_satisfy(engine, waiter, pending->need);
        } else if (pending->need == NEED_ALWAYS && !is_skipped(partner->kind)) {
            fault_note(&engine->report->cycles,
                       fault_of(engine, pending, engine->threads[partner->thread].rank));
        }
    }
    pending_op_release(engine, id);
    return applied;
}

static void note_unmatched(struct engine *engine, const struct pending_op *pending, int32_t peer)
{
    /* A peer that stopped recording on purpose may well have matched it. */
    if (pending->signal || engine->trace->threads.items[peer].stopped || pending->is_remote)
        return;
    if (pending->kind == OP_SEND || pending->kind == OP_RECV)
        fault_note(pending->kind == OP_SEND ? &engine->report->unmatched_sends
                                            : &engine->report->unmatched_receives,
                   fault_of(engine, pending, peer));
}

/* Matches a new op against the queue, which is (first id << 32 | last id). Clears its `queued` if
 * it found a partner. An OP_SKIPPED_* stands for many messages, and may match several others. */
static bool match(struct engine *engine, struct pending_op *pending, uint64_t *queue)
{
    uint32_t first = (uint32_t)(*queue >> 32);
    while (pending->queued && first &&
           sends(engine->pending_ops.items[first].kind) != sends(pending->kind)) {
        struct pending_op *head = &engine->pending_ops.items[first];
        if (head->kind != OP_PROBE)
            set_partner(pending, head);
        if (pending->kind == OP_PROBE) {
            pending->queued = false;
            break;
        }
        bool head_stays = false;
        if (head->kind != OP_PROBE) {
            uint64_t mine = is_skipped(pending->kind) ? pending->bytes : 1,
                     theirs = is_skipped(head->kind) ? head->bytes : 1;
            uint64_t pairs = MINIMUM(mine, theirs);
            pending->queued = mine > pairs;
            head_stays = theirs > pairs;
            pending->bytes -= pending->queued ? pairs : 0;
            head->bytes -= head_stays ? pairs : 0;
            engine->report->messages += !is_skipped(pending->kind) && !is_skipped(head->kind) &&
                                        !pending->signal &&
                                        !(sends(pending->kind) ? head : pending)->is_remote;
        }
        if (head_stays)
            break;
        uint32_t next = head->next;
        if (!resolve(engine, first, pending))
            return false;
        first = next;
    }
    *queue = first ? (uint64_t)first << 32 | (uint32_t)*queue : 0;
    return true;
}

bool message_post(struct engine *engine, struct thread_state *thread, const struct op *op,
                  uint32_t *held)
{
    enum need need = rule_for_message(engine->rules, op);
    *held = 0;
    if (op->kind == OP_PROBE && need == NEED_NOTHING)
        return true;
    bool signal = op->mode & MODE_SIGNAL;
    uint32_t source = (uint32_t)(sends(op->kind) ? thread->rank : op->peer);
    uint32_t destination = (uint32_t)(sends(op->kind) ? op->peer : thread->rank);
    uint32_t id = pending_op_create(engine);
    struct map_entry *slot =
        map_place(&engine->message_queues, (uint64_t)op->comm << 32 | (uint32_t)op->tag,
                  (signal ? SIGNAL_BIT : 0) | (uint64_t)source << 32 | destination);
    struct pending_op *pending = &engine->pending_ops.items[id];
    pending->own = thread->entry;
    pending->other.real_ns = NO_TIME;
    pending->bytes = op->bytes;
    pending->tag = op->tag;
    pending->next = pending->waiter = 0;
    pending->thread = thread_id(engine, thread);
    pending->routine = thread->cursor.step.routine;
    pending->kind = op->kind;
    pending->need = (uint8_t)need;
    pending->mode = op->mode;
    pending->queued = !is_skipped(op->kind) || op->count > 0;
    pending->held = need != NEED_NOTHING;
    pending->signal = signal;
    pending->is_remote = thread->is_remote;

    uint64_t queue = slot->value;
    if (!match(engine, pending, &queue))
        return false;
    if (pending->queued && !engine->live_threads[op->peer]) {
        pending->queued = false;
        note_unmatched(engine, pending, op->peer);
    }
    if (pending->queued) {
        if (queue)
            engine->pending_ops.items[(uint32_t)queue].next = id;
        queue = (queue ? queue >> 32 : id) << 32 | id;
        thread->in_flight++;
    }
    if (queue)
        map_fill(&engine->message_queues, slot, queue);
    else if (slot->value)
        map_remove(&engine->message_queues, slot);
    *held = pending->held ? id : 0;
    pending_op_release(engine, id);
    return true;
}

bool message_complete(struct engine *engine, struct thread_state *thread, uint32_t id)
{
    struct pending_op *pending = &engine->pending_ops.items[id];
    pending->held = false;
    if (pending->queued) {
        pending->waiter = thread_id(engine, thread) + 1;
        pending->waiter_epoch = thread->epoch;
        thread_await(thread, pending->need);
        return true;
    }
    bool applied = apply(engine, thread, pending);
    pending_op_release(engine, id);
    return applied;
}

void messages_report(struct engine *engine)
{
    for (size_t i = 0; i < engine->message_queues.capacity; i++) {
        const struct map_entry *slot = &engine->message_queues.entries[i];
        for (uint32_t id = (uint32_t)(slot->value >> 32); id;
             id = engine->pending_ops.items[id].next) {
            const struct pending_op *pending = &engine->pending_ops.items[id];
            note_unmatched(engine, pending,
                           (int32_t)(sends(pending->kind) ? (uint32_t)slot->b
                                                          : (slot->b & ~SIGNAL_BIT) >> 32));
        }
    }
}
