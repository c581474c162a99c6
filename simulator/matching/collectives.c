/* Matches collectives. The n-th collective calls of all members of a communicator form one
 * instance, in which each member is a participant. An instance of P members takes time in
 * proportion to P, or to P log P if some left their call before others entered theirs. */
#include "simulator/replay/engine.h"
#include "simulator/replay/focus.h"

struct participant {
    struct time_pair entry;
    struct time_pair lower; /* in a scan: the latest entry of the participants before it */
    int64_t leave_ns; /* of the call that completed it, or until then of the call that posted it */
    uint32_t thread;
    int32_t peer;    /* as in struct op */
    uint32_t waiter; /* the thread that is blocked on it + 1, or 0 */
    /* A list of the participants that wait for this one in particular, as position + 1. */
    uint32_t first_watcher, next_watcher;
    uint32_t seen_sources; /* how many of those that it needs in particular have joined */
    uint8_t need, whom;
    bool joined, left;
};

struct collective_instance {
    struct participant *participants; /* by position in the communicator */
    uint32_t size, capacity;
    uint32_t comm, routine, thread; /* the last two are those of the first participant to join */
    uint64_t sequence;              /* the n of "n-th collective" */
    uint32_t joined;
    uint32_t holders;      /* handles that still refer to it */
    uint32_t prefix;       /* in a scan: all participants before this position have joined */
    uint32_t accounted;    /* all before this position have joined or never will */
    uint32_t older, newer; /* a list of the communicator's open instances, or the free list */
    uint32_t cause; /* the position that was last found to delay others, where a search starts */
    struct time_pair latest, prefix_latest; /* entries: of all that joined, and of the prefix */
    uint8_t collective;
    bool closed; /* no more participants can join */
    bool broken; /* a wait for it had to be broken */
    bool blocking;
    int64_t first_ns;
    /* For latest_until, which sorts the entries only as far as it needs to: those not yet sorted,
     * and the running maximum of the sorted ones. */
    heap unsorted;
    ARRAY(struct time_pair) sorted;
    bool sorting;
};

struct comm_state {
    uint64_t *sequences;     /* how many collectives each member has entered; NULL if all equal */
    uint32_t oldest, newest; /* its open instances */
    bool uneven; /* some member has missed or skipped one, so the sequences may differ for good */
};

static const struct time_pair no_time = {NO_TIME, NO_TIME};

static struct time_pair later(struct time_pair a, struct time_pair b)
{
    return (struct time_pair){MAXIMUM(a.real_ns, b.real_ns), MAXIMUM(a.model_ns, b.model_ns)};
}

void collectives_init(struct engine *engine)
{
    engine->comms = allocate(engine->trace->comms.count, sizeof *engine->comms);
    ARRAY_EXTEND(&engine->instances, 1);
}

void collectives_free(struct engine *engine)
{
    FOR_EACH (struct collective_instance, instance, &engine->instances) {
        free(instance->participants);
        ARRAY_FREE(&instance->unsorted);
        ARRAY_FREE(&instance->sorted);
    }
    for (size_t i = 0; i < engine->trace->comms.count; i++)
        free(engine->comms[i].sequences);
    free(engine->comms);
    ARRAY_FREE(&engine->instances);
    map_free(&engine->open_instances);
}

static int32_t rank_at(const struct engine *engine, const struct collective_instance *instance,
                       uint32_t position)
{
    return comm_member(&engine->trace->comms, instance->comm, position);
}

static bool report_order(const struct engine *engine, const struct collective_instance *instance,
                         uint32_t before, uint32_t after)
{
    const struct participant *first = &instance->participants[before],
                             *second = &instance->participants[after];
    if (before == after || !first->joined || !second->left || second->need != NEED_ALWAYS)
        return true;
    return engine->model->on_order(engine->model->context, rank_at(engine, instance, before),
                                   first->entry.real_ns, rank_at(engine, instance, after),
                                   second->leave_ns);
}

/* For clock repair: which participants entered before which others left. All pairs would be P
 * squared, so it gives only the pairs with the root, or else with the first member. */
static bool report_orders(const struct engine *engine, const struct collective_instance *instance)
{
    uint32_t hub = 0;
    if (collective_is_one_to_all(instance->collective) ||
        collective_is_all_to_one(instance->collective))
        hub = comm_position(&engine->trace->comms, instance->comm, instance->participants[0].peer);
    for (uint32_t i = 0; hub != NO_ID && i < instance->size; i++)
        if (!report_order(engine, instance, hub, i) || !report_order(engine, instance, i, hub))
            return false;
    return true;
}

static bool retire_if_unused(struct engine *engine, uint32_t id)
{
    struct collective_instance *instance = &engine->instances.items[id];
    if (!instance->closed || instance->holders)
        return true;
    instance->newer = engine->free_instance;
    engine->free_instance = id;
    return !engine->model->on_order || report_orders(engine, instance);
}

static void wake(struct engine *engine, struct participant *participant)
{
    if (participant->waiter)
        engine_satisfy(engine, &engine->threads[participant->waiter - 1], participant->need);
    participant->waiter = 0;
}

/* What an open instance adds to the `in_flight` of the thread that opened it. */
static int64_t weight(const struct collective_instance *instance)
{
    return 1 + instance->size / 2;
}

static struct fault fault_of(const struct engine *engine,
                             const struct collective_instance *instance, int32_t peer)
{
    return (struct fault){1,    instance->first_ns, engine->threads[instance->thread].rank,
                          peer, instance->routine,  0};
}

static void report_completed(const struct engine *engine,
                             const struct collective_instance *instance)
{
    const struct participant *members = instance->participants;
    struct interval last = {NO_TIME, NO_TIME};
    for (uint32_t i = 0; i < instance->size; i++)
        if (members[i].entry.real_ns > last.from_ns)
            last = (struct interval){members[i].entry.real_ns, members[i].leave_ns};
    struct completed_collective completed = {instance->routine, instance->size, last, 0};
    for (uint32_t i = 0; i < instance->size; i++) {
        int64_t call_ns =
            overlap_ns(engine->model->window, members[i].entry.real_ns, members[i].leave_ns);
        completed.waiting_ns += MAXIMUM(call_ns - (last.to_ns - last.from_ns), 0);
    }
    engine->model->on_collective(engine->model->context, &completed);
}

static bool close_instance(struct engine *engine, uint32_t id)
{
    enum { KEPT_SEQUENCE_BYTES = 4 << 20 };
    struct collective_instance *instance = &engine->instances.items[id];
    struct comm_state *comm = &engine->comms[instance->comm];
    instance->closed = true;
    if (engine->model->on_collective && instance->blocking && instance->joined == instance->size)
        report_completed(engine, instance);
    for (uint32_t i = 0; i < instance->size; i++)
        wake(engine, &instance->participants[i]);
    if (instance->broken && instance->joined == instance->size)
        fault_note(&engine->report->cycles, fault_of(engine, instance, PEER_NONE));
    engine->threads[instance->thread].in_flight -= weight(instance);
    map_remove(&engine->open_instances,
               map_find(&engine->open_instances, instance->comm, instance->sequence));
    *(instance->older ? &engine->instances.items[instance->older].newer : &comm->oldest) =
        instance->newer;
    *(instance->newer ? &engine->instances.items[instance->newer].older : &comm->newest) =
        instance->older;
    comm->uneven |= instance->joined < instance->size;
    /* Equal counters can restart from 0, so they are freed. A program that keeps creating
     * communicators would otherwise fill the memory with them. */
    if (!comm->oldest && !comm->uneven && engine->sequence_bytes > KEPT_SEQUENCE_BYTES) {
        engine->sequence_bytes -= instance->size * sizeof *comm->sequences;
        free(comm->sequences);
        comm->sequences = NULL;
    }
    return retire_if_unused(engine, id);
}

static void note_lacking(struct engine *engine, const struct collective_instance *instance)
{
    for (uint32_t i = 0; i < instance->size; i++) {
        int32_t rank = rank_at(engine, instance, i);
        const struct thread *thread = &engine->trace->threads.items[rank];
        bool explained =
            thread->stopped || !thread->steps || engine->trace->ranks.items[rank].facts[FACT_CUT];
        if (!instance->participants[i].joined &&
            engine->comms[instance->comm].sequences[i] <= instance->sequence && !explained) {
            fault_note(&engine->report->lacking, fault_of(engine, instance, rank));
            return;
        }
    }
}

/* Closes the communicator's oldest instances, as long as every member that is missing from them has
 * either ended or skipped past them. */
static bool close_abandoned(struct engine *engine, struct comm_state *comm)
{
    while (comm->oldest) {
        struct collective_instance *instance = &engine->instances.items[comm->oldest];
        while (instance->accounted < instance->size &&
               (comm->sequences[instance->accounted] > instance->sequence ||
                !engine->live_threads[rank_at(engine, instance, instance->accounted)]))
            instance->accounted++;
        if (instance->accounted < instance->size)
            return true;
        note_lacking(engine, instance);
        if (!close_instance(engine, comm->oldest))
            return false;
    }
    return true;
}

static uint32_t open_instance(struct engine *engine, struct thread_state *thread,
                              const struct op *op, uint32_t size, uint64_t sequence)
{
    uint32_t id = engine->free_instance;
    if (id) {
        engine->free_instance = engine->instances.items[id].newer;
    } else {
        id = (uint32_t)engine->instances.count;
        ARRAY_EXTEND(&engine->instances, (size_t)id + 1);
    }
    map_put(&engine->open_instances, op->comm, sequence, id);
    struct collective_instance *instance = &engine->instances.items[id];
    if (instance->capacity < size) {
        engine->participant_bytes +=
            (size - instance->capacity) * sizeof(struct participant) + sizeof *instance;
        free(instance->participants);
        instance->participants = allocated(malloc(size * sizeof(struct participant)));
        instance->capacity = size;
    }
    memset(instance->participants, 0, size * sizeof(struct participant));
    struct comm_state *comm = &engine->comms[op->comm];
    instance->size = size;
    instance->comm = op->comm;
    instance->routine = thread->cursor.step.routine;
    instance->thread = thread_id(engine, thread);
    instance->sequence = sequence;
    instance->joined = instance->holders = instance->prefix = instance->accounted =
        instance->newer = instance->cause = 0;
    instance->blocking = !op->request;
    instance->older = comm->newest;
    instance->latest = instance->prefix_latest = instance->participants[0].lower = no_time;
    instance->collective = op->collective;
    instance->closed = instance->broken = instance->sorting = false;
    instance->first_ns = thread->entry.real_ns;
    instance->unsorted.count = instance->sorted.count = 0;
    *(comm->newest ? &engine->instances.items[comm->newest].newer : &comm->oldest) = id;
    comm->newest = id;
    thread->in_flight += weight(instance);
    return id;
}

/* For a participant that needs the root or its neighbours: the position of the next of those that
 * has not joined, or NO_ID. */
static uint32_t next_missing(const struct engine *engine,
                             const struct collective_instance *instance,
                             struct participant *participant)
{
    const struct comms *comms = &engine->trace->comms;
    struct group needed = participant->whom == WHOM_ROOT ? (struct group){&participant->peer, 1}
                                                         : comms->groups.items[participant->peer];
    for (; participant->seen_sources < needed.size; participant->seen_sources++) {
        uint32_t position =
            comm_position(comms, instance->comm, needed.ranks[participant->seen_sources]);
        if (position != NO_ID && !instance->participants[position].joined)
            return position;
    }
    return NO_ID;
}

/* Whether the participant must wait for one that has not joined. If so, it will be woken. */
static bool keep_waiting(const struct engine *engine, struct collective_instance *instance,
                         uint32_t position)
{
    struct participant *participant = &instance->participants[position];
    if (instance->closed || participant->whom == WHOM_ALL)
        return !instance->closed;
    if (participant->whom == WHOM_LOWER)
        return instance->prefix < position;
    uint32_t missing = next_missing(engine, instance, participant);
    if (missing == NO_ID)
        return false;
    participant->next_watcher = instance->participants[missing].first_watcher;
    instance->participants[missing].first_watcher = position + 1;
    return true;
}

/* Wakes those that needed no more than the participant that has just joined at `position`. */
static void wake_dependents(struct engine *engine, struct collective_instance *instance,
                            uint32_t position)
{
    for (uint32_t watcher = instance->participants[position].first_watcher, next; watcher;
         watcher = next) {
        struct participant *participant = &instance->participants[watcher - 1];
        next = participant->next_watcher;
        if (participant->waiter && !keep_waiting(engine, instance, watcher - 1))
            wake(engine, participant);
    }
    if (instance->collective != COLLECTIVE_SCAN && instance->collective != COLLECTIVE_EXSCAN)
        return;
    while (instance->prefix + 1 < instance->size &&
           instance->participants[instance->prefix].joined) {
        instance->prefix_latest =
            later(instance->prefix_latest, instance->participants[instance->prefix].entry);
        struct participant *participant = &instance->participants[++instance->prefix];
        participant->lower = instance->prefix_latest;
        if (participant->whom == WHOM_LOWER)
            wake(engine, participant);
    }
}

/* The counter of the collectives that the thread's rank has entered on communicator `id`. NULL if
 * there is nothing to match, because the rank is its only member or is not a member. */
static uint64_t *find_sequence(struct engine *engine, const struct thread_state *thread,
                               uint32_t id, uint32_t *position)
{
    struct comm_state *comm = &engine->comms[id];
    uint32_t size = comm_size(&engine->trace->comms, id);
    *position = comm_position(&engine->trace->comms, id, thread->rank);
    if (*position == NO_ID)
        fault_note(&engine->report->mismatched,
                   (struct fault){1, thread->entry.real_ns, thread->rank, PEER_NONE,
                                  thread->cursor.step.routine, 0});
    if (size < 2 || *position == NO_ID)
        return NULL;
    if (!comm->sequences) {
        comm->sequences = allocate(size, sizeof *comm->sequences);
        engine->sequence_bytes += size * sizeof *comm->sequences;
    }
    return &comm->sequences[*position];
}

bool collective_join(struct engine *engine, struct thread_state *thread, const struct op *op,
                     struct collective_handle *handle)
{
    const struct comms *comms = &engine->trace->comms;
    *handle = (struct collective_handle){0};
    uint64_t *sequence = find_sequence(engine, thread, op->comm, &handle->position);
    if (!sequence)
        return true;
    uint32_t id = (uint32_t)map_get(&engine->open_instances, op->comm, *sequence);
    if (!id)
        id = open_instance(engine, thread, op, comm_size(comms, op->comm), *sequence);
    ++*sequence;

    struct collective_instance *instance = &engine->instances.items[id];
    struct collective_rule rule = rule_for_collective(engine->rules, op, thread->rank,
                                                      comms->items[op->comm].second != NO_ID);
    if (op->collective != instance->collective || instance->participants[handle->position].joined) {
        fault_note(&engine->report->mismatched, fault_of(engine, instance, thread->rank));
        rule.need = NEED_NOTHING;
    }
    struct participant *participant = &instance->participants[handle->position];
    participant->entry = thread->entry;
    participant->leave_ns = thread->cursor.step.leave_ns;
    participant->thread = thread_id(engine, thread);
    participant->peer = op->peer;
    participant->need = (uint8_t)rule.need;
    participant->whom = (uint8_t)rule.whom;
    participant->joined = true;
    instance->latest = later(instance->latest, participant->entry);
    if (instance->sorting)
        heap_push(&instance->unsorted, participant->entry.real_ns, participant->entry.model_ns);
    if (rule.need != NEED_NOTHING) {
        handle->instance = id;
        instance->holders++;
    }
    wake_dependents(engine, instance, handle->position);
    if (++instance->joined == instance->size)
        return close_instance(engine, id);
    return !engine->some_absent || close_abandoned(engine, &engine->comms[op->comm]);
}

bool collectives_skip(struct engine *engine, const struct thread_state *thread, const struct op *op)
{
    uint32_t position;
    uint64_t *sequence = find_sequence(engine, thread, op->comm, &position);
    if (!sequence)
        return true;
    *sequence += MINIMUM(op->count, UINT64_C(1) << 40);
    engine->some_absent = engine->comms[op->comm].uneven = true;
    return close_abandoned(engine, &engine->comms[op->comm]);
}

void collective_await(struct engine *engine, struct thread_state *thread,
                      struct collective_handle handle)
{
    struct collective_instance *instance = &engine->instances.items[handle.instance];
    if (keep_waiting(engine, instance, handle.position)) {
        instance->participants[handle.position].waiter = thread_id(engine, thread) + 1;
        thread_await(thread, instance->participants[handle.position].need);
    }
    ARRAY_PUSH(&thread->awaited_collectives, handle);
}

bool collective_abandon(struct engine *engine, struct collective_handle handle)
{
    engine->instances.items[handle.instance].holders--;
    return retire_if_unused(engine, handle.instance);
}

/* The latest entries among the members that had entered by `time_ns`. */
static struct time_pair latest_until(struct collective_instance *instance, int64_t time_ns)
{
    for (uint32_t i = 0; !instance->sorting && i < instance->size; i++)
        if (instance->participants[i].joined)
            heap_push(&instance->unsorted, instance->participants[i].entry.real_ns,
                      instance->participants[i].entry.model_ns);
    instance->sorting = true;
    while (instance->unsorted.count && instance->unsorted.items[0].key <= time_ns) {
        struct heap_item item = heap_pop(&instance->unsorted);
        struct time_pair running =
            later(instance->sorted.count ? *ARRAY_LAST(&instance->sorted) : no_time,
                  (struct time_pair){item.key, item.value});
        ARRAY_PUSH(&instance->sorted, running);
    }
    size_t low = 0, high = instance->sorted.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (instance->sorted.items[middle].real_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? instance->sorted.items[low - 1] : no_time;
}

/* Makes the thread's step depend on `entry`, which is that of another participant or the latest of
 * several. For the model's on_dependency it also finds out whose entry that is. */
static void depend_on(const struct engine *engine, struct thread_state *thread,
                      struct collective_instance *instance, const struct participant *participant,
                      struct time_pair entry)
{
    if (!thread_depend(thread, participant->need, entry) || !engine->model->on_dependency ||
        entry.real_ns == NO_TIME)
        return;
    /* The search may find nothing in a damaged trace, where a member can join twice. */
    for (uint32_t tries = 0;
         tries < instance->size &&
         (!instance->participants[instance->cause].joined ||
          instance->participants[instance->cause].entry.real_ns != entry.real_ns);
         tries++)
        instance->cause = (instance->cause + 1) % instance->size;
    engine->model->on_dependency(
        engine->model->context, thread_id(engine, thread), &thread->cursor.step,
        &(struct dependency){entry, participant->entry, 0,
                             instance->participants[instance->cause].thread, OP_COLLECTIVE, 0,
                             instance->collective});
}

static void depend_on_participant(const struct engine *engine, struct thread_state *thread,
                                  struct collective_instance *instance,
                                  const struct participant *participant, uint32_t position)
{
    if (position != NO_ID && instance->participants[position].joined) {
        instance->cause = position;
        depend_on(engine, thread, instance, participant, instance->participants[position].entry);
    }
}

/* Makes the thread's step depend on all the participants that its rule names. */
static void depend(const struct engine *engine, struct thread_state *thread,
                   struct collective_instance *instance, uint32_t position)
{
    const struct comms *comms = &engine->trace->comms;
    const struct participant *participant = &instance->participants[position];
    int64_t leave_ns = thread->cursor.step.leave_ns;
    if (participant->whom == WHOM_ALL) {
        struct time_pair latest = instance->latest;
        if (participant->need == NEED_IF_ENTERED && latest.real_ns > leave_ns)
            latest = latest_until(instance, leave_ns);
        depend_on(engine, thread, instance, participant, latest);
    } else if (participant->whom == WHOM_ROOT) {
        depend_on_participant(engine, thread, instance, participant,
                              comm_position(comms, instance->comm, participant->peer));
    } else if (participant->whom == WHOM_SOURCES) {
        const struct group *sources = &comms->groups.items[participant->peer];
        for (uint32_t i = 0; i < sources->size; i++)
            depend_on_participant(engine, thread, instance, participant,
                                  comm_position(comms, instance->comm, sources->ranks[i]));
    } else if (instance->prefix >= position && participant->lower.real_ns <= leave_ns) {
        depend_on(engine, thread, instance, participant, participant->lower);
    } else {
        for (uint32_t i = 0; i < position; i++)
            depend_on_participant(engine, thread, instance, participant, i);
    }
}

bool collectives_leave(struct engine *engine, struct thread_state *thread)
{
    while (thread->awaited_collectives.count) {
        struct collective_handle handle =
            thread->awaited_collectives.items[--thread->awaited_collectives.count];
        struct collective_instance *instance = &engine->instances.items[handle.instance];
        struct participant *participant = &instance->participants[handle.position];
        instance->broken |= participant->waiter && participant->need == NEED_ALWAYS;
        participant->waiter = 0;
        participant->left = true;
        participant->leave_ns = thread->cursor.step.leave_ns;
        depend(engine, thread, instance, handle.position);
        if (!collective_abandon(engine, handle))
            return false;
    }
    return true;
}

bool collectives_report(struct engine *engine)
{
    for (size_t i = 0; i < engine->trace->comms.count; i++)
        if (!close_abandoned(engine, &engine->comms[i]))
            return false;
    return true;
}
