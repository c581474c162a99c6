/* Makes, finds and frees the instances of collectives. */
#include "simulator/matching/collectives.h"

void collectives_init(struct engine *engine)
{
    engine->comms = allocate(engine->trace->comms.count, sizeof *engine->comms);
    engine->scratch = allocate(1, engine->entry_bytes);
    ARRAY_EXTEND(&engine->instances, 1);
}

void collectives_free(struct engine *engine)
{
    FOR_EACH (struct collective_instance, instance, &engine->instances) {
        ARRAY_FREE(&instance->participants);
        ARRAY_FREE(&instance->entries);
        ARRAY_FREE(&instance->lower);
        ARRAY_FREE(&instance->detailed_parts);
        ARRAY_FREE(&instance->unsorted);
        ARRAY_FREE(&instance->sorted);
    }
    for (size_t i = 0; i < engine->trace->comms.count; i++) {
        free(engine->comms[i].sequences);
        free(engine->comms[i].paused.items);
    }
    for (size_t i = 0; i < engine->memberships.capacity; i++) {
        struct membership *members = (void *)(uintptr_t)engine->memberships.entries[i].value;
        if (members) {
            ARRAY_FREE(&members->positions);
            ARRAY_FREE(&members->parts);
            free(members->slots);
        }
        free(members);
    }
    free(engine->comms);
    free(engine->scratch);
    ARRAY_FREE(&engine->instances);
    map_free(&engine->open_instances);
    map_free(&engine->remote_slots);
    map_free(&engine->memberships);
}

static struct membership *divide_members(const struct engine *engine, uint32_t comm)
{
    const struct part *part = engine->part;
    struct membership *members = allocate(1, sizeof *members);
    bool *seen = allocate(part->count, sizeof *seen);
    members->size = comm_size(&engine->trace->comms, comm);
    members->slots = allocate(members->size, sizeof *members->slots);
    members->in_order = true;
    for (uint32_t position = 0, previous = NO_ID; position < members->size; position++) {
        unsigned owner = part_owner(part, comm_member(&engine->trace->comms, comm, position));
        members->in_order &= owner == previous || !seen[owner];
        members->slots[position] =
            owner == part->index ? (uint32_t)members->positions.count : NO_ID;
        if (owner == part->index) {
            members->lower_parts = (uint32_t)members->parts.count;
            ARRAY_PUSH(&members->positions, position);
        } else if (!seen[owner]) {
            ARRAY_PUSH(&members->parts, owner);
        }
        seen[previous = owner] = true;
    }
    free(seen);
    return members;
}

struct comm_state *comm_state_of(struct engine *engine, uint32_t id)
{
    struct comm_state *comm = &engine->comms[id];
    if (comm->sequences)
        return comm;
    const struct comm *defined = &engine->trace->comms.items[id];
    struct map_entry *known = map_place(&engine->memberships, defined->group, defined->second);
    if (!known->value)
        map_fill(&engine->memberships, known, (uintptr_t)divide_members(engine, id));
    comm->members = (const void *)(uintptr_t)known->value;
    comm->sequences = allocate(comm->members->positions.count, sizeof *comm->sequences);
    for (size_t slot = 0; slot < comm->members->positions.count; slot++)
        comm->sequences[slot] = comm->common;
    engine->sequence_bytes += comm->members->positions.count * sizeof *comm->sequences;
    return comm;
}

struct call_entry *entries_add(struct engine *engine, byte_array *entries, size_t count)
{
    size_t capacity = entries->capacity;
    struct call_entry *first = buffer_add(entries, count * engine->entry_bytes);
    engine->participant_bytes += entries->capacity - capacity;
    return first;
}

static void add_participants(struct engine *engine, struct collective_instance *instance,
                             size_t count)
{
    size_t capacity = instance->participants.capacity;
    ARRAY_EXTEND(&instance->participants, instance->participants.count + count);
    engine->participant_bytes +=
        (instance->participants.capacity - capacity) * sizeof(struct participant);
}

static struct collective_instance *take_free_instance(struct engine *engine)
{
    if (!engine->free_instance) {
        engine->participant_bytes += sizeof *engine->instances.items + 4 * sizeof(struct map_entry);
        ARRAY_EXTEND(&engine->instances, engine->instances.count + 1);
        return ARRAY_LAST(&engine->instances);
    }
    struct collective_instance *instance = &engine->instances.items[engine->free_instance];
    engine->free_instance = instance->newer;
    return instance;
}

/* It keeps the arrays of its last use. */
static void reset(struct engine *engine, struct collective_instance *instance)
{
    const struct membership *members = instance->members;
    size_t count = members->positions.count;
    instance->joined = instance->joined_elsewhere = instance->holders = instance->accounted = 0;
    instance->missing_summaries = instance->missing_releases = (uint32_t)members->parts.count;
    instance->in_use = true;
    instance->complete = instance->closed = instance->released = instance->broken = false;
    instance->last.call.from_ns = NO_TIME;
    instance->detailed_at = instance->detailed_parts.count = 0;
    instance->sorting = false;
    instance->participants.count = instance->entries.count = 0;
    add_participants(engine, instance, count);
    entries_add(engine, &instance->entries, FIRST_SLOT_ENTRY + count);
    for (size_t i = 0; i < FIRST_SLOT_ENTRY; i++)
        entry_clear(engine, entry_at(engine, &instance->entries, i));
    if (collective_is_scan(instance->collective)) {
        instance->lower.count = instance->prefix = 0;
        instance->missing_lower_summaries = members->in_order ? members->lower_parts : NO_ID;
        entry_clear(engine, entries_add(engine, &instance->lower, count));
    }
}

struct collective_instance *instance_find(struct engine *engine, uint32_t comm_id,
                                          uint64_t sequence, unsigned collective)
{
    struct map_entry *known = map_place(&engine->open_instances, comm_id, sequence);
    if (known->value)
        return &engine->instances.items[known->value];
    struct collective_instance *instance = take_free_instance(engine);
    struct comm_state *comm = comm_state_of(engine, comm_id);
    uint32_t id = instance_id(engine, instance);
    map_fill(&engine->open_instances, known, id);
    instance->members = comm->members;
    instance->comm = comm_id;
    instance->sequence = sequence;
    instance->collective = (uint8_t)collective;
    reset(engine, instance);
    instance->older = comm->newest;
    instance->newer = 0;
    *(comm->newest ? &engine->instances.items[comm->newest].newer : &comm->oldest) = id;
    comm->newest = id;
    comm->open_count++;
    return instance;
}

uint32_t instance_slot(const struct engine *engine, const struct collective_instance *instance,
                       uint32_t position)
{
    uint32_t slot = instance->members->slots[position];
    return slot != NO_ID
               ? slot
               : (uint32_t)map_get(&engine->remote_slots, instance_id(engine, instance), position) -
                     1;
}

uint32_t instance_add_slot(struct engine *engine, struct collective_instance *instance,
                           uint32_t position)
{
    uint32_t slot = instance_slot(engine, instance, position);
    if (slot != NO_ID)
        return slot;
    add_participants(engine, instance, 1);
    entries_add(engine, &instance->entries, 1);
    ARRAY_LAST(&instance->participants)->position = position;
    map_put(&engine->remote_slots, instance_id(engine, instance), position,
            instance->participants.count);
    return (uint32_t)instance->participants.count - 1;
}

static bool report_order(const struct engine *engine, const struct collective_instance *instance,
                         uint32_t before, uint32_t after)
{
    const struct comms *comms = &engine->trace->comms;
    const struct participant *first = &instance->participants.items[before],
                             *second = &instance->participants.items[after];
    if (before == after || !first->joined || !second->left || second->need != NEED_ALWAYS)
        return true;
    return engine->models->on_order(engine->models->context,
                                    comm_member(comms, instance->comm, before),
                                    slot_entry(engine, instance, before)->real_ns,
                                    comm_member(comms, instance->comm, after), second->leave_ns);
}

/* For clock repair, which has all members in one part: which participants entered before which
 * others left. All pairs would be P squared, so it gives only the pairs with the root, or else with
 * the first member. */
static bool report_orders(const struct engine *engine, const struct collective_instance *instance)
{
    uint32_t hub = 0;
    if (collective_is_one_to_all(instance->collective) ||
        collective_is_all_to_one(instance->collective))
        hub = comm_position(&engine->trace->comms, instance->comm,
                            instance->participants.items[0].peer);
    for (uint32_t i = 0; hub != NO_ID && i < instance->members->size; i++)
        if (!report_order(engine, instance, hub, i) || !report_order(engine, instance, i, hub))
            return false;
    return true;
}

bool instance_retire(struct engine *engine, struct collective_instance *instance)
{
    if (!instance->closed || instance->holders)
        return true;
    if (instance->members->parts.count && !instance->released)
        records_send_release(engine, instance);
    instance->released = true;
    if (instance->missing_releases)
        return true;
    uint32_t id = instance_id(engine, instance);
    for (size_t slot = instance->members->positions.count; slot < instance->participants.count;
         slot++)
        map_remove(&engine->remote_slots, map_find(&engine->remote_slots, id,
                                                   instance->participants.items[slot].position));
    map_remove(&engine->open_instances,
               map_find(&engine->open_instances, instance->comm, instance->sequence));
    instance->in_use = false;
    instance->newer = engine->free_instance;
    engine->free_instance = id;
    return !engine->models->on_order || report_orders(engine, instance);
}
