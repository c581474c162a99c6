/* The replay on several analysis processes (formats/model/partition.h). It goes in rounds. Each
 * process runs its own threads until they all wait, and queues each send, receive and collective
 * for the processes that own the other ranks involved. Then all exchange those ops. A process
 * performs the ops that it receives on behalf of their threads, but never lets those wait. So both
 * ends of a message see the same queue, and match as one process would. */
#include "common/mpi/processes.h"
#include "simulator/replay/engine.h"

/* An op as it is sent to another process, with the entry of its call. */
struct remote_op {
    struct time_pair entry;
    uint64_t count;
    uint32_t thread, comm;
    int32_t peer, tag;
    uint8_t kind; /* of the op; OP_NONE says that the thread has ended */
    uint8_t mode, collective;
};

/* Follows the ops in every buffer. */
struct process_status {
    struct stall stall; /* counts only if no process has ops */
    bool has_ops;       /* for any process, not just this one */
    bool overflowed;
};

struct exchange {
    byte_array *buffers; /* the ops that are queued for each process */
    id_array *owners; /* for each group, the processes that own its members; filled when needed */
    uint64_t serial;  /* the number of the op that is being queued */
    uint64_t *last_serials; /* of each process's last op, so that none gets an op twice */
    bool has_ops;
};

void exchange_init(struct engine *engine)
{
    struct exchange *exchange = engine->exchange = allocate(1, sizeof *exchange);
    exchange->buffers = allocate(process_count(), sizeof *exchange->buffers);
    exchange->last_serials = allocate(process_count(), sizeof *exchange->last_serials);
    exchange->owners = allocate(engine->trace->comms.groups.count, sizeof *exchange->owners);
}

void exchange_free(struct engine *engine)
{
    struct exchange *exchange = engine->exchange;
    if (!exchange)
        return;
    for (unsigned i = 0; i < process_count(); i++)
        ARRAY_FREE(&exchange->buffers[i]);
    for (size_t i = 0; i < engine->trace->comms.groups.count; i++)
        ARRAY_FREE(&exchange->owners[i]);
    free(exchange->buffers);
    free(exchange->owners);
    free(exchange->last_serials);
    free(exchange);
}

static void deliver(struct exchange *exchange, unsigned process, const struct remote_op *remote)
{
    if (process == process_index() || exchange->last_serials[process] == exchange->serial)
        return;
    exchange->last_serials[process] = exchange->serial;
    exchange->has_ops = true;
    bytes_append(&exchange->buffers[process], remote, sizeof *remote);
}

static void find_owners(const struct trace *trace, const struct group *group, id_array *owners)
{
    bool *listed = allocate(process_count(), sizeof *listed);
    for (uint32_t i = 0; i < group->size; i++) {
        uint32_t owner = partition_owner(trace, group->ranks[i]);
        if (!listed[owner])
            ARRAY_PUSH(owners, owner);
        listed[owner] = true;
    }
    free(listed);
}

static void deliver_to_group(const struct engine *engine, uint32_t group,
                             const struct remote_op *remote)
{
    if (group == NO_ID)
        return;
    id_array *owners = &engine->exchange->owners[group];
    if (!owners->count)
        find_owners(engine->trace, &engine->trace->comms.groups.items[group], owners);
    for (size_t i = 0; i < owners->count; i++)
        deliver(engine->exchange, owners->items[i], remote);
}

void exchange_add_op(struct engine *engine, const struct thread_state *thread, const struct op *op)
{
    bool collective = op->kind == OP_COLLECTIVE || op->kind == OP_SKIPPED_COLLECTIVES;
    bool message = op_needs_peer(op) && op->kind != OP_PROBE && op->kind != OP_RECV_DONE;
    if (!collective && !message && op->kind != OP_NONE)
        return;
    struct remote_op remote = {thread->entry, op->count, thread_id(engine, thread),
                               op->comm,      op->peer,  (int32_t)op->tag,
                               op->kind,      op->mode,  op->collective};
    engine->exchange->serial++;
    if (message) {
        deliver(engine->exchange, partition_owner(engine->trace, op->peer), &remote);
    } else if (collective) {
        deliver_to_group(engine, engine->trace->comms.items[op->comm].group, &remote);
        deliver_to_group(engine, engine->trace->comms.items[op->comm].second, &remote);
    } else {
        for (unsigned i = 0; i < process_count(); i++)
            deliver(engine->exchange, i, &remote);
    }
}

static bool perform_remote_op(struct engine *engine, const struct remote_op *remote)
{
    struct thread_state *thread = &engine->threads[remote->thread];
    struct op op = {.kind = remote->kind,
                    .mode = remote->mode | MODE_DETACHED,
                    .collective = remote->collective,
                    .comm = remote->comm,
                    .peer = remote->peer,
                    .count = remote->count,
                    .tag = remote->tag};
    struct collective_handle handle;
    uint32_t pending;
    thread->entry = remote->entry;
    switch (remote->kind) {
    case OP_NONE:
        engine_note_end(engine, thread);
        return true;
    case OP_COLLECTIVE:
        return collective_join(engine, thread, &op, &handle);
    case OP_SKIPPED_COLLECTIVES:
        return collectives_skip(engine, thread, &op);
    default:
        return message_post(engine, thread, &op, &pending);
    }
}

static struct heap_item earlier(struct heap_item a, struct heap_item b)
{
    return a.key < b.key || (a.key == b.key && a.value < b.value) ? a : b;
}

bool exchange_ops(struct engine *engine, struct stall *stall, bool *had_ops)
{
    struct exchange *exchange = engine->exchange;
    struct process_status mine = {*stall, exchange->has_ops, engine->report->overflowed};
    for (unsigned i = 0; i < process_count(); i++)
        bytes_append(&exchange->buffers[i], &mine, sizeof mine);
    const byte_array *buffers = processes_exchange(TO_EACH, exchange->buffers, engine->error);
    *had_ops = exchange->has_ops = false;
    for (unsigned i = 0; buffers && i < process_count(); i++) {
        const struct remote_op *remote = (const void *)buffers[i].items;
        const struct process_status *theirs =
            (const void *)(ARRAY_END(&buffers[i]) - sizeof *theirs);
        for (; (const void *)remote < (const void *)theirs; remote++)
            if (!perform_remote_op(engine, remote))
                return false;
        *had_ops |= theirs->has_ops;
        engine->report->overflowed |= theirs->overflowed;
        stall->paused = earlier(stall->paused, theirs->stall.paused);
        stall->blocked = earlier(stall->blocked, theirs->stall.blocked);
        exchange->buffers[i].count = 0;
    }
    return buffers != NULL;
}

static void merge_faults(struct fault *all, struct fault more)
{
    uint64_t count = all->count + more.count;
    if (more.count)
        fault_note(all, more);
    all->count = count;
}

bool exchange_merge_reports(struct engine *engine)
{
    struct replay_report *all = engine->report;
    const byte_array *buffers = processes_allgather(all, sizeof *all, engine->error);
    *all = (struct replay_report){.overflowed = all->overflowed};
    for (unsigned i = 0; buffers && i < process_count(); i++) {
        const struct replay_report *report = (const void *)buffers[i].items;
        all->messages += report->messages;
        all->most_early_ns = MAXIMUM(all->most_early_ns, report->most_early_ns);
        merge_faults(&all->unmatched_sends, report->unmatched_sends);
        merge_faults(&all->unmatched_receives, report->unmatched_receives);
        merge_faults(&all->lacking, report->lacking);
        merge_faults(&all->mismatched, report->mismatched);
        merge_faults(&all->cycles, report->cycles);
        merge_faults(&all->early, report->early);
    }
    return buffers != NULL;
}

/* Threads run in another order on several processes than on one. Where that would show in the
 * result, the root replays again alone, so that the number of processes never changes it. */
bool replay_in_parts(const struct trace *trace, partition_task *task, void *data, size_t size,
                     const struct replay_report *report, struct error *error)
{
    return partition_run(trace, task, data, size, error) &&
           (!partition_is_divided(trace) || !replay_depends_on_order(report) ||
            task(trace, data, error));
}
