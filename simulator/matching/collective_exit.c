/* Finds the entries on which a member depends when it leaves a collective. An instance of P members
 * takes time in proportion to P log P if some left their call before others entered theirs. In a
 * scan each such member looks at all others, which is up to P squared. */
#include "simulator/matching/collectives.h"

/* The entry of the member with that rank, or NULL if this part does not have it. */
static const struct call_entry *
entry_of_rank(const struct engine *engine, const struct collective_instance *instance, int32_t rank)
{
    uint32_t position = comm_position(&engine->trace->comms, instance->comm, rank);
    uint32_t slot = position == NO_ID ? NO_ID : instance_slot(engine, instance, position);
    return slot != NO_ID && instance->participants.items[slot].joined
               ? slot_entry(engine, instance, slot)
               : NULL;
}

/* Whether this part has all that the participant needs of the others, if it leaves at that time. */
static bool is_informed(const struct engine *engine, const struct collective_instance *instance,
                        const struct participant *participant, int64_t leave_ns)
{
    if (instance->detailed_at && engine->exchanges >= instance->detailed_at)
        return true;
    if (participant->whom == WHOM_ALL)
        return !instance->missing_summaries &&
               (participant->need == NEED_ALWAYS ||
                entry_at(engine, &instance->entries, LATEST_SUMMARIZED)->real_ns <= leave_ns);
    if (participant->whom == WHOM_LOWER)
        return !instance->missing_lower_summaries &&
               entry_at(engine, &instance->lower, 0)->real_ns <= leave_ns;
    struct group needed = needed_ranks(engine, participant);
    for (uint32_t i = 0; i < needed.size; i++)
        if (needed.ranks[i] >= 0 && !part_owns(engine->part, needed.ranks[i]) &&
            !entry_of_rank(engine, instance, needed.ranks[i]))
            return false;
    return true;
}

bool collectives_can_leave(struct engine *engine, struct thread_state *thread)
{
    bool can_leave = true;
    FOR_EACH (const struct collective_handle, handle, &thread->awaited_collectives) {
        struct collective_instance *instance = &engine->instances.items[handle->instance];
        struct participant *participant = &instance->participants.items[handle->slot];
        instance->broken |= participant->waiter && participant->need == NEED_ALWAYS;
        participant->waiter = 0;
        if (instance->members->parts.count &&
            !is_informed(engine, instance, participant, thread->cursor.step.leave_ns)) {
            records_ask_for_all(engine, instance);
            can_leave = false;
        }
    }
    return can_leave;
}

static void begin_sorting(struct engine *engine, struct collective_instance *instance)
{
    instance->sorting = true;
    instance->unsorted.count = instance->sorted.count = 0;
    entry_clear(engine, entries_add(engine, &instance->sorted, 1));
    for (size_t slot = 0; slot < instance->participants.count; slot++)
        if (instance->participants.items[slot].joined)
            heap_push(&instance->unsorted, slot_entry(engine, instance, slot)->real_ns,
                      (int64_t)slot);
}

/* The latest entry among the participants that had entered by `time_ns`. */
static const struct call_entry *latest_until(struct engine *engine,
                                             struct collective_instance *instance, int64_t time_ns)
{
    if (!instance->sorting)
        begin_sorting(engine, instance);
    size_t count = instance->sorted.count / engine->entry_bytes;
    for (; instance->unsorted.count && instance->unsorted.items[0].key <= time_ns; count++) {
        struct call_entry *running = entries_add(engine, &instance->sorted, 1);
        entry_copy(engine, running, entry_at(engine, &instance->sorted, count - 1));
        entry_raise(engine, running,
                    slot_entry(engine, instance, (size_t)heap_pop(&instance->unsorted).value));
    }
    size_t low = 1, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (entry_at(engine, &instance->sorted, middle)->real_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return entry_at(engine, &instance->sorted, low - 1);
}

static void raise_if_by(const struct engine *engine, const struct call_entry *entry,
                        int64_t time_ns)
{
    if (entry->real_ns <= time_ns)
        entry_raise(engine, engine->scratch, entry);
}

static const struct call_entry *latest_of_all(struct engine *engine,
                                              struct collective_instance *instance, int64_t by_ns)
{
    struct call_entry *latest = entry_at(engine, &instance->entries, LATEST);
    if (!instance->closed)
        entry_raise(engine, latest, entry_at(engine, &instance->entries, LATEST_OWN));
    if (latest->real_ns <= by_ns)
        return latest;
    entry_copy(engine, engine->scratch, latest_until(engine, instance, by_ns));
    raise_if_by(engine, entry_at(engine, &instance->entries, LATEST_SUMMARIZED), by_ns);
    return engine->scratch;
}

static const struct call_entry *latest_of_lower(const struct engine *engine,
                                                const struct collective_instance *instance,
                                                uint32_t slot, int64_t by_ns)
{
    const struct participant *participants = instance->participants.items;
    if (!instance->missing_lower_summaries && instance->prefix >= slot &&
        entry_at(engine, &instance->lower, slot)->real_ns <= by_ns)
        return entry_at(engine, &instance->lower, slot);
    entry_clear(engine, engine->scratch);
    raise_if_by(engine, entry_at(engine, &instance->lower, 0), by_ns);
    for (size_t other = 0; other < instance->participants.count; other++)
        if (participants[other].joined &&
            participants[other].position < participants[slot].position)
            raise_if_by(engine, slot_entry(engine, instance, other), by_ns);
    return engine->scratch;
}

static void depend_on(struct engine *engine, struct thread_state *thread,
                      const struct collective_instance *instance, enum need need,
                      const struct call_entry *entry)
{
    if (entry && entry->real_ns != NO_TIME)
        engine_depend(engine, thread, need,
                      &(struct dependency){entry, 0, OP_COLLECTIVE, 0, instance->collective});
}

/* Makes the thread's step depend on all the participants that its rule names. */
static void depend(struct engine *engine, struct thread_state *thread,
                   struct collective_instance *instance, uint32_t slot)
{
    const struct participant *participant = &instance->participants.items[slot];
    enum need need = participant->need;
    int64_t by_ns = need == NEED_ALWAYS ? INT64_MAX : thread->cursor.step.leave_ns;
    if (participant->whom == WHOM_ALL) {
        depend_on(engine, thread, instance, need, latest_of_all(engine, instance, by_ns));
    } else if (participant->whom == WHOM_LOWER) {
        depend_on(engine, thread, instance, need, latest_of_lower(engine, instance, slot, by_ns));
    } else {
        struct group needed = needed_ranks(engine, participant);
        for (uint32_t i = 0; i < needed.size; i++)
            depend_on(engine, thread, instance, need,
                      entry_of_rank(engine, instance, needed.ranks[i]));
    }
}

bool collectives_leave(struct engine *engine, struct thread_state *thread)
{
    while (thread->awaited_collectives.count) {
        struct collective_handle handle =
            thread->awaited_collectives.items[--thread->awaited_collectives.count];
        struct collective_instance *instance = &engine->instances.items[handle.instance];
        instance->participants.items[handle.slot].left = true;
        instance->participants.items[handle.slot].leave_ns = thread->cursor.step.leave_ns;
        depend(engine, thread, instance, handle.slot);
        if (!collective_abandon(engine, handle))
            return false;
    }
    return true;
}
