/* What the files that match collectives share.
 *
 * The n-th collective calls of all members of a communicator form one instance. Each part of a
 * replay has its own copy of an instance, with a participant for each member that it owns. Once all
 * of those have joined, it sends the other parts a summary: their latest entry. So what crosses
 * between parts does not grow with the ranks.
 *
 * A member that needs more than summaries gets single entries from the other parts, which become
 * further participants: the root's, those of its neighbours, or all if it left its call before some
 * others had entered theirs. */
#ifndef SIMULATOR_MATCHING_COLLECTIVES_H
#define SIMULATOR_MATCHING_COLLECTIVES_H

#include "simulator/replay/engine.h"

/* How the members of a communicator are divided among the parts. A member has a position in the
 * communicator. Those of this part also have a slot, in the same order. */
struct membership {
    uint32_t size;
    id_array positions;   /* by slot */
    uint32_t *slots;      /* by position; NO_ID for the members of other parts */
    id_array parts;       /* the others that have members, by their first position */
    bool in_order;        /* the members of each part are consecutive */
    uint32_t lower_parts; /* then, how many of `parts` come before this one */
};

struct participant {
    int64_t leave_ns; /* of the call that completed it, or until then of the call that posted it */
    uint32_t position;
    int32_t peer;    /* as in struct op */
    uint32_t waiter; /* the thread that is blocked on it + 1, or 0 */
    /* A list of the participants that wait for this one in particular, as slot + 1. */
    uint32_t first_watcher, next_watcher;
    uint32_t seen_sources; /* how many of those that it needs in particular have joined */
    uint32_t wanted_by;    /* the part that has asked for its entry + 1; NO_ID if several have */
    uint8_t need, whom;
    bool joined, left;
};

/* The member that entered last; of several, the first. */
struct last_member {
    struct interval call;
    uint32_t position, routine;
    bool blocking;
};

/* The call entries of an instance. That of each participant follows them. */
enum {
    LATEST_OWN,        /* of this part's members */
    LATEST_SUMMARIZED, /* of the summaries that have come */
    LATEST,            /* of all that is known, but LATEST_OWN only once it is closed */
    FIRST_SLOT_ENTRY
};

struct collective_instance {
    const struct membership *members;
    ARRAY(struct participant) participants; /* by slot; then those of other parts */
    byte_array entries;
    uint64_t sequence; /* the n of "n-th collective" */
    uint32_t comm;
    uint32_t joined, joined_elsewhere;
    uint32_t holders;      /* handles that still refer to it */
    uint32_t accounted;    /* all before this slot have joined or never will */
    uint32_t older, newer; /* a list of the communicator's incomplete instances, or the free list */
    uint32_t missing_summaries, missing_releases;
    uint8_t collective;
    bool in_use;
    bool complete;      /* no more members of this part can join */
    bool closed;        /* nor of any other */
    bool released;      /* this part needs nothing more from the others */
    bool broken;        /* a wait for it had to be broken */
    struct fault first; /* the first member that joined, in case there is a fault to report */
    struct last_member last;

    /* In a scan. Entry S of `lower` is the latest of the members before slot S, up to `prefix`. */
    byte_array lower;
    uint32_t prefix, missing_lower_summaries;

    /* The exchange after which it has all entries of the other parts, or 0 if it has not asked. */
    uint64_t detailed_at;
    id_array detailed_parts; /* those that have asked this one for all */

    /* For the latest entry up to some time, which sorts the entries only as far as it needs to: the
     * slots not yet sorted, and the running maximum of the sorted ones. */
    heap unsorted;
    byte_array sorted;
    bool sorting;
};

struct comm_state {
    const struct membership *members; /* NULL until it is first used */
    /* By slot: how many collectives each member has entered. NULL if all have entered `common`. */
    uint64_t *sequences, common;
    uint64_t closed_count, open_count; /* of instances */
    uint32_t oldest, newest;           /* its incomplete instances */
    id_array paused;                   /* threads that lead by too many collectives */
    bool uneven; /* some member has missed or skipped one, so the sequences may differ for good */
};

static inline struct call_entry *entry_at(const struct engine *engine, const byte_array *entries,
                                          size_t index)
{
    return (struct call_entry *)(void *)(entries->items + index * engine->entry_bytes);
}

static inline struct call_entry *slot_entry(const struct engine *engine,
                                            const struct collective_instance *instance, size_t slot)
{
    return entry_at(engine, &instance->entries, FIRST_SLOT_ENTRY + slot);
}

static inline void entry_clear(const struct engine *engine, struct call_entry *entry)
{
    *entry = (struct call_entry){NO_TIME};
    lanes_fill(entry->lanes, NO_LANE_TIME, engine->pairs);
}

/* Makes `latest` the later of the two, in each lane by itself. */
static inline void entry_raise(const struct engine *engine, struct call_entry *latest,
                               const struct call_entry *entry)
{
    if (entry->real_ns > latest->real_ns) {
        latest->real_ns = entry->real_ns;
        latest->thread = entry->thread;
        latest->is_immediate = entry->is_immediate;
    } else if (entry->real_ns == latest->real_ns) {
        latest->thread = MINIMUM(latest->thread, entry->thread);
        latest->is_immediate |= entry->is_immediate;
    }
    for (size_t i = 0, pairs = engine->pairs; i < pairs; i++)
        latest->lanes[i] = pair_max(latest->lanes[i], entry->lanes[i]);
}

static inline bool collective_is_scan(unsigned collective)
{
    return collective == COLLECTIVE_SCAN || collective == COLLECTIVE_EXSCAN;
}

/* The ranks that a participant of WHOM_ROOT or WHOM_SOURCES needs. */
static inline struct group needed_ranks(const struct engine *engine,
                                        const struct participant *participant)
{
    return participant->whom == WHOM_ROOT ? (struct group){&participant->peer, 1}
                                          : engine->trace->comms.groups.items[participant->peer];
}

static inline uint32_t instance_id(const struct engine *engine,
                                   const struct collective_instance *instance)
{
    return (uint32_t)(instance - engine->instances.items);
}

/* collective_instances.c */

struct comm_state *comm_state_of(struct engine *engine, uint32_t comm);

/* Opens it if it is new. Pointers to other instances then become invalid. */
struct collective_instance *instance_find(struct engine *engine, uint32_t comm, uint64_t sequence,
                                          unsigned collective);

/* The slot of the member at that position. Another part's has NO_ID, until it is added. */
uint32_t instance_slot(const struct engine *engine, const struct collective_instance *instance,
                       uint32_t position);
uint32_t instance_add_slot(struct engine *engine, struct collective_instance *instance,
                           uint32_t position);

/* Lengthens one of an instance's arrays of call entries, and gives the first that is new. */
struct call_entry *entries_add(struct engine *engine, byte_array *entries, size_t count);

/* Call it whenever the instance may have ceased to be needed. */
bool instance_retire(struct engine *engine, struct collective_instance *instance);

/* collectives.c */

/* Fills in a participant's entry, and wakes those that waited for it in particular. */
void instance_take_entry(struct engine *engine, struct collective_instance *instance, uint32_t slot,
                         const struct call_entry *entry);

/* Wakes the members of a scan for which all lower ones have joined. */
void instance_advance_scan(struct engine *engine, struct collective_instance *instance);

/* Closes it if it is complete and has all summaries. */
bool instance_try_close(struct engine *engine, struct collective_instance *instance);

/* Completes the communicator's oldest instances, as long as every member that is missing from them
 * has either ended or skipped past them. */
bool comm_complete_abandoned(struct engine *engine, struct comm_state *comm);

static inline void last_member_update(struct last_member *last, const struct last_member *other)
{
    if (other->call.from_ns > last->call.from_ns ||
        (other->call.from_ns == last->call.from_ns && other->position < last->position))
        *last = *other;
}

/* collective_records.c. These are for instances that have members in other parts. */

/* Sends the entry of a participant that has just joined to those that want it, and asks for the
 * entries of its neighbours. */
void records_after_join(struct engine *engine, struct collective_instance *instance, uint32_t slot,
                        bool is_root);
void records_send_summary(struct engine *engine, const struct collective_instance *instance);
void records_send_release(struct engine *engine, const struct collective_instance *instance);
void records_ask_for_all(struct engine *engine, struct collective_instance *instance);

#endif
