/* What the parts of a replay tell each other about an instance of a collective. */
#include "simulator/matching/collectives.h"

enum subject {
    SUMMARY,     /* no more of the sender's members will join */
    ROOT_ENTRY,  /* sent unasked */
    ENTRY,       /* an answer */
    ASK_FOR_ONE, /* entry, as soon as that member has joined */
    ASK_FOR_ALL,
    RELEASE, /* the sender will ask no more */
};

/* A summary is followed by a struct last_member. It and the entries then have a call entry. */
struct collective_record {
    uint8_t type, subject, collective;
    uint32_t comm;
    uint64_t sequence;
    uint32_t sender; /* a part */
    uint32_t value;  /* of a summary how many have joined, and otherwise a position */
};

/* Gives the `size` bytes that follow the record. */
static void *add_record(struct engine *engine, const struct collective_instance *instance,
                        unsigned part, enum subject subject, uint32_t value, size_t size)
{
    struct collective_record *record = exchange_add(engine, part, sizeof *record + size);
    *record = (struct collective_record){RECORD_COLLECTIVE,
                                         (uint8_t)subject,
                                         instance->collective,
                                         instance->comm,
                                         instance->sequence,
                                         engine->part->index,
                                         value};
    return record + 1;
}

static void send_entry(struct engine *engine, const struct collective_instance *instance,
                       unsigned part, enum subject subject, size_t slot)
{
    entry_copy(engine,
               add_record(engine, instance, part, subject, instance->members->positions.items[slot],
                          engine->entry_bytes),
               slot_entry(engine, instance, slot));
}

static void ask_for_sources(struct engine *engine, struct collective_instance *instance,
                            struct group sources)
{
    for (uint32_t i = 0; i < sources.size; i++) {
        uint32_t position = comm_position(&engine->trace->comms, instance->comm, sources.ranks[i]);
        if (position != NO_ID && instance_slot(engine, instance, position) == NO_ID) {
            instance_add_slot(engine, instance, position);
            add_record(engine, instance, part_owner(engine->part, sources.ranks[i]), ASK_FOR_ONE,
                       position, 0);
        }
    }
}

void records_after_join(struct engine *engine, struct collective_instance *instance, uint32_t slot,
                        bool is_root)
{
    const struct participant *participant = &instance->participants.items[slot];
    is_root &= collective_is_one_to_all(instance->collective);
    const id_array *parts = is_root || participant->wanted_by == NO_ID ? &instance->members->parts
                                                                       : &instance->detailed_parts;
    FOR_EACH (const uint32_t, part, parts)
        send_entry(engine, instance, *part, is_root ? ROOT_ENTRY : ENTRY, slot);
    if (participant->wanted_by && participant->wanted_by != NO_ID)
        send_entry(engine, instance, participant->wanted_by - 1, ENTRY, slot);
    if (participant->whom == WHOM_SOURCES)
        ask_for_sources(engine, instance, needed_ranks(engine, participant));
}

void records_send_summary(struct engine *engine, const struct collective_instance *instance)
{
    FOR_EACH (const uint32_t, part, &instance->members->parts) {
        struct last_member *last = add_record(engine, instance, *part, SUMMARY, instance->joined,
                                              sizeof *last + engine->entry_bytes);
        *last = instance->last;
        entry_copy(engine, (void *)(last + 1), entry_at(engine, &instance->entries, LATEST_OWN));
    }
}

void records_send_release(struct engine *engine, const struct collective_instance *instance)
{
    FOR_EACH (const uint32_t, part, &instance->members->parts)
        add_record(engine, instance, *part, RELEASE, 0, 0);
}

/* The question goes with the next exchange, and the answers with the one after. */
void records_ask_for_all(struct engine *engine, struct collective_instance *instance)
{
    if (instance->detailed_at)
        return;
    instance->detailed_at = engine->exchanges + 2;
    FOR_EACH (const uint32_t, part, &instance->members->parts)
        add_record(engine, instance, *part, ASK_FOR_ALL, 0, 0);
}

static bool is_lower_part(const struct membership *members, unsigned part)
{
    for (size_t i = 0; members->in_order && i < members->lower_parts; i++)
        if (members->parts.items[i] == part)
            return true;
    return false;
}

static bool take_summary(struct engine *engine, struct collective_instance *instance,
                         const struct collective_record *record, const void **at)
{
    last_member_update(&instance->last, buffer_take(at, sizeof instance->last));
    const struct call_entry *latest = buffer_take(at, engine->entry_bytes);
    entry_raise(engine, entry_at(engine, &instance->entries, LATEST_SUMMARIZED), latest);
    entry_raise(engine, entry_at(engine, &instance->entries, LATEST), latest);
    instance->joined_elsewhere += record->value;
    instance->missing_summaries--;
    if (collective_is_scan(instance->collective) &&
        is_lower_part(instance->members, record->sender)) {
        entry_raise(engine, entry_at(engine, &instance->lower, 0), latest);
        instance->missing_lower_summaries--;
        instance_advance_scan(engine, instance);
    }
    return instance_try_close(engine, instance);
}

static void take_entry(struct engine *engine, struct collective_instance *instance,
                       uint32_t position, const struct call_entry *entry)
{
    uint32_t slot = instance_add_slot(engine, instance, position);
    if (instance->participants.items[slot].joined)
        return;
    entry_raise(engine, entry_at(engine, &instance->entries, LATEST), entry);
    instance_take_entry(engine, instance, slot, entry);
}

static void answer(struct engine *engine, struct collective_instance *instance,
                   const struct collective_record *record)
{
    if (record->subject == ASK_FOR_ALL) {
        ARRAY_PUSH(&instance->detailed_parts, record->sender);
        for (size_t slot = 0; slot < instance->members->positions.count; slot++)
            if (instance->participants.items[slot].joined)
                send_entry(engine, instance, record->sender, ENTRY, slot);
        return;
    }
    uint32_t slot = instance->members->slots[record->value];
    struct participant *participant = &instance->participants.items[slot];
    if (participant->joined)
        send_entry(engine, instance, record->sender, ENTRY, slot);
    participant->wanted_by = participant->wanted_by ? NO_ID : record->sender + 1;
}

bool collective_receive(struct engine *engine, const void **at)
{
    const struct collective_record *record = buffer_take(at, sizeof *record);
    const struct call_entry *entry = record->subject == ENTRY || record->subject == ROOT_ENTRY
                                         ? buffer_take(at, engine->entry_bytes)
                                         : NULL;
    /* An answer may come after the instance is freed, or to a part that never asked. */
    if (record->subject == ENTRY &&
        !map_get(&engine->open_instances, record->comm, record->sequence))
        return true;
    struct collective_instance *instance =
        instance_find(engine, record->comm, record->sequence, record->collective);
    /* The details do not matter, as the replay is then repeated in one part. */
    engine->outcome.report.mismatched.count += record->collective != instance->collective;
    if (record->subject == RELEASE) {
        instance->missing_releases--;
        return instance_retire(engine, instance);
    }
    if (entry)
        take_entry(engine, instance, record->value, entry);
    else if (record->subject != SUMMARY)
        answer(engine, instance, record);
    else if (!take_summary(engine, instance, record, at))
        return false;
    return !engine->some_absent || comm_complete_abandoned(engine, &engine->comms[record->comm]);
}
