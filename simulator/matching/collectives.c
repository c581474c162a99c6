/* Lets the members of this part join collectives, and wakes them when those that they wait for have
 * joined too. An instance of P members takes time in proportion to P. */
#include "simulator/matching/collectives.h"

#include "simulator/replay/focus.h"

static void wake(struct engine *engine, struct participant *participant)
{
    if (participant->waiter)
        engine_satisfy(engine, &engine->threads[participant->waiter - 1], participant->need);
    participant->waiter = 0;
}

static bool has_all_members(const struct collective_instance *instance)
{
    return instance->joined + instance->joined_elsewhere == instance->members->size;
}

static struct fault fault_of(const struct collective_instance *instance, int32_t peer)
{
    struct fault fault = instance->first;
    fault.peer = peer;
    return fault;
}

static void report_completed(const struct engine *engine, const struct replay_model *model,
                             const struct collective_instance *instance)
{
    const struct last_member *last = &instance->last;
    struct completed_collective completed = {
        last->routine,
        last->call,
        instance->members->slots[0] != NO_ID,
        .sequence = instance->sequence,
        .comm = instance->comm,
        .members = instance->members->size,
        .last_rank = comm_member(&engine->trace->comms, instance->comm, last->position)};
    for (size_t slot = 0; slot < instance->members->positions.count; slot++) {
        const struct call_entry *entry = slot_entry(engine, instance, slot);
        struct interval call = {entry->real_ns, instance->participants.items[slot].leave_ns};
        int64_t call_ns = overlap_ns(model->window, call.from_ns, call.to_ns);
        completed.waiting_ns += MAXIMUM(call_ns - (last->call.to_ns - last->call.from_ns), 0);
        if (model->on_member)
            model->on_member(model->context, &completed, entry->thread, call);
    }
    if (model->on_collective)
        model->on_collective(model->context, &completed);
}

static void resume_leaders(struct engine *engine, struct comm_state *comm)
{
    while (comm->paused.count && comm->open_count <= (uint64_t)engine->allowance / 2) {
        struct thread_state *thread = &engine->threads[comm->paused.items[--comm->paused.count]];
        if (thread->status == THREAD_PAUSED)
            engine_make_ready(engine, thread);
    }
}

bool instance_try_close(struct engine *engine, struct collective_instance *instance)
{
    if (!instance->complete || instance->missing_summaries)
        return true;
    struct comm_state *comm = &engine->comms[instance->comm];
    bool is_whole = has_all_members(instance);
    instance->closed = true;
    entry_raise(engine, entry_at(engine, &instance->entries, LATEST),
                entry_at(engine, &instance->entries, LATEST_OWN));
    FOR_EACH_MODEL (model, engine)
        if ((model->on_collective || model->on_member) && is_whole && instance->last.blocking)
            report_completed(engine, model, instance);
    /* A member that has asked for its neighbours' entries is woken by the answers. */
    for (size_t slot = 0; slot < instance->members->positions.count; slot++)
        if (instance->participants.items[slot].whom != WHOM_SOURCES || !is_whole)
            wake(engine, &instance->participants.items[slot]);
    if (instance->broken && is_whole)
        fault_note(&engine->outcome.report.cycles, fault_of(instance, PEER_NONE));
    comm->closed_count++;
    comm->open_count--;
    resume_leaders(engine, comm);
    return instance_retire(engine, instance);
}

/* No more members of this part will join it. */
static bool complete_instance(struct engine *engine, struct collective_instance *instance)
{
    enum { KEPT_SEQUENCE_BYTES = 4 << 20 };
    struct comm_state *comm = &engine->comms[instance->comm];
    size_t count = instance->members->positions.count;
    instance->complete = true;
    *(instance->older ? &engine->instances.items[instance->older].newer : &comm->oldest) =
        instance->newer;
    *(instance->newer ? &engine->instances.items[instance->newer].older : &comm->newest) =
        instance->older;
    comm->uneven |= instance->joined < count;
    /* A program that keeps creating communicators would fill the memory with their counters. */
    if (!comm->oldest && !comm->uneven && engine->sequence_bytes > KEPT_SEQUENCE_BYTES) {
        engine->sequence_bytes -= count * sizeof *comm->sequences;
        comm->common = comm->sequences[0];
        free(comm->sequences);
        comm->sequences = NULL;
    }
    if (instance->members->parts.count)
        records_send_summary(engine, instance);
    return instance_try_close(engine, instance);
}

static int32_t rank_in_slot(const struct engine *engine, const struct collective_instance *instance,
                            size_t slot)
{
    return comm_member(&engine->trace->comms, instance->comm,
                       instance->members->positions.items[slot]);
}

static void note_lacking(struct engine *engine, const struct collective_instance *instance)
{
    for (size_t slot = 0; slot < instance->members->positions.count; slot++) {
        int32_t rank = rank_in_slot(engine, instance, slot);
        const struct thread *thread = &engine->trace->threads.items[rank];
        bool explained =
            thread->stopped || !thread->steps || engine->trace->ranks.items[rank].facts[FACT_CUT];
        if (!instance->participants.items[slot].joined &&
            engine->comms[instance->comm].sequences[slot] <= instance->sequence && !explained) {
            fault_note(&engine->outcome.report.lacking, fault_of(instance, rank));
            return;
        }
    }
}

bool comm_complete_abandoned(struct engine *engine, struct comm_state *comm)
{
    while (comm->oldest) {
        struct collective_instance *instance = &engine->instances.items[comm->oldest];
        size_t count = instance->members->positions.count;
        while (instance->accounted < count &&
               (comm->sequences[instance->accounted] > instance->sequence ||
                rank_has_ended(engine, rank_in_slot(engine, instance, instance->accounted))))
            instance->accounted++;
        if (instance->accounted < count)
            return true;
        note_lacking(engine, instance);
        if (!complete_instance(engine, instance))
            return false;
    }
    return true;
}

bool collectives_note_absences(struct engine *engine)
{
    engine->newly_absent = false;
    FOR_EACH (const struct collective_instance, instance, &engine->instances)
        if (instance->in_use && !instance->complete &&
            !comm_complete_abandoned(engine, &engine->comms[instance->comm]))
            return false;
    return true;
}

/* For a participant that needs the root or its neighbours: the slot of the next of those that has
 * not joined, or NO_ID. */
static uint32_t next_missing(struct engine *engine, struct collective_instance *instance,
                             uint32_t slot)
{
    for (;; instance->participants.items[slot].seen_sources++) {
        const struct participant *participant = &instance->participants.items[slot];
        struct group needed = needed_ranks(engine, participant);
        if (participant->seen_sources == needed.size)
            return NO_ID;
        uint32_t position = comm_position(&engine->trace->comms, instance->comm,
                                          needed.ranks[participant->seen_sources]);
        uint32_t source = position == NO_ID ? NO_ID : instance_add_slot(engine, instance, position);
        if (source != NO_ID && !instance->participants.items[source].joined)
            return source;
    }
}

/* Whether the participant must wait for one that has not joined. If so, it will be woken. */
static bool keep_waiting(struct engine *engine, struct collective_instance *instance, uint32_t slot)
{
    unsigned whom = instance->participants.items[slot].whom;
    if (whom == WHOM_ALL ||
        (instance->closed && (whom != WHOM_SOURCES || !has_all_members(instance))))
        return !instance->closed;
    if (whom == WHOM_LOWER)
        return instance->participants.items[slot].position &&
               (instance->missing_lower_summaries || instance->prefix < slot);
    uint32_t missing = next_missing(engine, instance, slot);
    if (missing == NO_ID)
        return false;
    instance->participants.items[slot].next_watcher =
        instance->participants.items[missing].first_watcher;
    instance->participants.items[missing].first_watcher = slot + 1;
    return true;
}

void instance_advance_scan(struct engine *engine, struct collective_instance *instance)
{
    struct participant *participants = instance->participants.items;
    while (!instance->missing_lower_summaries) {
        uint32_t slot = instance->prefix;
        if (participants[slot].whom == WHOM_LOWER)
            wake(engine, &participants[slot]);
        if (slot + 1 == instance->members->positions.count || !participants[slot].joined)
            return;
        struct call_entry *lower = entry_at(engine, &instance->lower, ++instance->prefix);
        entry_copy(engine, lower, entry_at(engine, &instance->lower, slot));
        entry_raise(engine, lower, slot_entry(engine, instance, slot));
    }
}

void instance_take_entry(struct engine *engine, struct collective_instance *instance, uint32_t slot,
                         const struct call_entry *entry)
{
    instance->participants.items[slot].joined = true;
    entry_copy(engine, slot_entry(engine, instance, slot), entry);
    if (instance->sorting) {
        const struct call_entry *last =
            (void *)(ARRAY_END(&instance->sorted) - engine->entry_bytes);
        instance->sorting = entry->real_ns >= last->real_ns;
        heap_push(&instance->unsorted, entry->real_ns, slot);
    }
    for (uint32_t watcher = instance->participants.items[slot].first_watcher, next; watcher;
         watcher = next) {
        next = instance->participants.items[watcher - 1].next_watcher;
        if (instance->participants.items[watcher - 1].waiter &&
            !keep_waiting(engine, instance, watcher - 1))
            wake(engine, &instance->participants.items[watcher - 1]);
    }
}

/* The slot of the thread's rank in the communicator. NO_ID if there is nothing to match, because
 * the rank is its only member or is not a member. */
static uint32_t find_slot(struct engine *engine, const struct thread_state *thread, uint32_t comm)
{
    uint32_t position = comm_position(&engine->trace->comms, comm, thread->rank);
    if (position == NO_ID)
        fault_note(&engine->outcome.report.mismatched,
                   (struct fault){1, thread->entry->real_ns, thread->rank, PEER_NONE,
                                  thread->cursor.step.routine, 0});
    if (position == NO_ID || comm_size(&engine->trace->comms, comm) < 2)
        return NO_ID;
    return comm_state_of(engine, comm)->members->slots[position];
}

void collectives_update_lead(const struct engine *engine, struct thread_state *thread)
{
    const struct comm_state *comm = &engine->comms[thread->last_comm];
    thread->lead =
        thread->last_sequence > comm->closed_count
            ? (int64_t)MINIMUM(thread->last_sequence - comm->closed_count, comm->open_count)
            : 0;
}

void collectives_note_pause(struct engine *engine, const struct thread_state *thread)
{
    struct comm_state *comm = &engine->comms[thread->last_comm];
    if (thread->lead && comm->paused.count < engine->thread_count)
        ARRAY_PUSH(&comm->paused, thread->index);
}

static void describe_participant(struct collective_instance *instance, uint32_t slot,
                                 const struct thread_state *thread, const struct op *op,
                                 struct collective_rule rule)
{
    const struct step *step = &thread->cursor.step;
    struct participant *participant = &instance->participants.items[slot];
    participant->leave_ns = step->leave_ns;
    participant->position = instance->members->positions.items[slot];
    participant->peer = op->peer;
    participant->need = (uint8_t)rule.need;
    participant->whom = (uint8_t)rule.whom;
    last_member_update(&instance->last, &(struct last_member){{step->enter_ns, step->leave_ns},
                                                              participant->position,
                                                              step->routine,
                                                              !op->request});
}

bool collective_join(struct engine *engine, struct thread_state *thread, const struct op *op,
                     struct collective_handle *handle)
{
    uint32_t slot = find_slot(engine, thread, op->comm);
    *handle = (struct collective_handle){0, slot};
    if (slot == NO_ID)
        return true;
    struct comm_state *comm = &engine->comms[op->comm];
    thread->last_comm = op->comm;
    thread->last_sequence = comm->sequences[slot]++;
    collectives_update_lead(engine, thread);
    struct collective_instance *instance =
        instance_find(engine, op->comm, thread->last_sequence, op->collective);
    if (!instance->joined)
        instance->first = (struct fault){1,         thread->entry->real_ns,      thread->rank,
                                         PEER_NONE, thread->cursor.step.routine, 0};
    struct collective_rule rule = rule_for_collective(
        engine->rules, op, thread->rank, engine->trace->comms.items[op->comm].second != NO_ID);
    if (op->collective != instance->collective) {
        fault_note(&engine->outcome.report.mismatched, fault_of(instance, thread->rank));
        rule = (struct collective_rule){NEED_NOTHING, WHOM_ALL};
    }
    describe_participant(instance, slot, thread, op, rule);
    if (rule.need != NEED_NOTHING) {
        handle->instance = instance_id(engine, instance);
        instance->holders++;
    }
    entry_raise(engine, entry_at(engine, &instance->entries, LATEST_OWN), thread->entry);
    instance_take_entry(engine, instance, slot, thread->entry);
    if (collective_is_scan(instance->collective))
        instance_advance_scan(engine, instance);
    if (instance->members->parts.count)
        records_after_join(engine, instance, slot, op->peer == thread->rank);
    if (++instance->joined == instance->members->positions.count)
        return complete_instance(engine, instance);
    return !engine->some_absent || comm_complete_abandoned(engine, comm);
}

bool collectives_skip(struct engine *engine, const struct thread_state *thread, const struct op *op)
{
    uint32_t slot = find_slot(engine, thread, op->comm);
    if (slot == NO_ID)
        return true;
    struct comm_state *comm = &engine->comms[op->comm];
    comm->sequences[slot] += MINIMUM(op->count, UINT64_C(1) << 40);
    engine->some_absent = comm->uneven = true;
    return comm_complete_abandoned(engine, comm);
}

void collective_await(struct engine *engine, struct thread_state *thread,
                      struct collective_handle handle)
{
    struct collective_instance *instance = &engine->instances.items[handle.instance];
    if (keep_waiting(engine, instance, handle.slot)) {
        instance->participants.items[handle.slot].waiter = thread->index + 1;
        thread_await(thread, instance->participants.items[handle.slot].need);
    }
    ARRAY_PUSH(&thread->awaited_collectives, handle);
}

bool collective_abandon(struct engine *engine, struct collective_handle handle)
{
    struct collective_instance *instance = &engine->instances.items[handle.instance];
    return --instance->holders || instance_retire(engine, instance);
}
