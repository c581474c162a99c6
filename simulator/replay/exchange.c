/* The replay of a spread trace. Each process runs its own threads as far as they get, and then all
 * exchange notes on what those did to the ranks of others. There a note is performed by a stand-in
 * that waits for nothing, so both ends match messages and collectives as one process would. */
#include "common/mpi/processes.h"
#include "simulator/replay/engine.h"

struct note {
    struct time_pair entry;
    uint64_t count;
    uint32_t thread, comm;
    int32_t peer, tag;
    uint8_t kind; /* of the op; OP_NONE says that the thread has ended */
    uint8_t mode, collective;
};

/* Ends every parcel. */
struct standing {
    struct stall stall; /* unless it has news */
    bool has_news, overflowed;
};

struct border {
    byte_array *parcels;
    id_array *owners;          /* per group, once needed: the processes that hold its members */
    uint64_t *reached, serial; /* per process, the last note that it got */
    bool has_news;
};

bool border_init(struct engine *engine)
{
    struct border *border = engine->border = calloc(1, sizeof *border);
    return border && (border->parcels = calloc(process_count(), sizeof *border->parcels)) &&
           (border->reached = calloc(process_count(), sizeof *border->reached)) &&
           (border->owners = calloc(engine->trace->comms.groups.count, sizeof *border->owners));
}

void border_free(struct engine *engine)
{
    struct border *border = engine->border;
    if (!border)
        return;
    for (unsigned i = 0; border->parcels && i < process_count(); i++)
        ARRAY_FREE(&border->parcels[i]);
    for (size_t i = 0; border->owners && i < engine->trace->comms.groups.count; i++)
        ARRAY_FREE(&border->owners[i]);
    free(border->parcels);
    free(border->owners);
    free(border->reached);
    free(border);
}

static bool deliver(struct border *border, unsigned process, const struct note *note)
{
    if (process == process_index() || border->reached[process] == border->serial)
        return true;
    border->reached[process] = border->serial;
    border->has_news = true;
    return bytes_append(&border->parcels[process], note, sizeof *note);
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static bool find_owners(const struct trace *trace, const struct group *group, id_array *owners)
{
    for (uint32_t i = 0; i < group->size; i++) {
        uint32_t owner = partition_owner(trace, group->ranks[i]);
        if ((!owners->count || *ARRAY_LAST(owners) != owner) && !ARRAY_PUSH(owners, owner))
            return false;
    }
    ARRAY_SORT(owners, by_value);
    size_t distinct = 0;
    for (size_t i = 0; i < owners->count; i++)
        if (!distinct || owners->items[i] != owners->items[distinct - 1])
            owners->items[distinct++] = owners->items[i];
    owners->count = distinct;
    return true;
}

static bool deliver_to_group(const struct engine *engine, uint32_t group, const struct note *note)
{
    if (group == NO_ID)
        return true;
    id_array *owners = &engine->border->owners[group];
    bool delivered = owners->count ||
                     find_owners(engine->trace, &engine->trace->comms.groups.items[group], owners);
    for (size_t i = 0; delivered && i < owners->count; i++)
        delivered = deliver(engine->border, owners->items[i], note);
    return delivered;
}

bool border_tell(struct engine *engine, const struct runner *runner, const struct op *op)
{
    bool collective = op->kind == OP_COLLECTIVE || op->kind == OP_SKIPPED_COLLECTIVES;
    bool message = op_needs_peer(op) && op->kind != OP_PROBE && op->kind != OP_RECV_DONE;
    if (!collective && !message && op->kind != OP_NONE)
        return true;
    struct note note = {runner->entry, op->count, runner_id(engine, runner),
                        op->comm,      op->peer,  (int32_t)op->tag,
                        op->kind,      op->mode,  op->collective};
    bool told = true;
    engine->border->serial++;
    if (message)
        told = deliver(engine->border, partition_owner(engine->trace, op->peer), &note);
    else if (collective)
        told = deliver_to_group(engine, engine->trace->comms.items[op->comm].group, &note) &&
               deliver_to_group(engine, engine->trace->comms.items[op->comm].second, &note);
    else
        for (unsigned i = 0; told && i < process_count(); i++)
            told = deliver(engine->border, i, &note);
    return told || FAIL_MEMORY(engine->error);
}

static bool perform_note(struct engine *engine, const struct note *note)
{
    struct runner *stand_in = &engine->runners[note->thread];
    struct op op = {.kind = note->kind,
                    .mode = note->mode | MODE_DETACHED,
                    .collective = note->collective,
                    .comm = note->comm,
                    .peer = note->peer,
                    .count = note->count,
                    .tag = note->tag};
    struct ticket ticket;
    uint32_t post;
    stand_in->entry = note->entry;
    switch (note->kind) {
    case OP_NONE:
        engine_note_end(engine, stand_in);
        return true;
    case OP_COLLECTIVE:
        return meeting_join(engine, stand_in, &op, &ticket);
    case OP_SKIPPED_COLLECTIVES:
        return meetings_skip(engine, stand_in, &op);
    default:
        return channel_post(engine, stand_in, &op, &post);
    }
}

static struct heap_item earlier(struct heap_item a, struct heap_item b)
{
    return a.key < b.key || (a.key == b.key && a.value < b.value) ? a : b;
}

bool border_exchange(struct engine *engine, struct stall *stall, bool *had_news)
{
    struct border *border = engine->border;
    struct standing mine = {*stall, border->has_news, engine->report->overflowed};
    for (unsigned i = 0; i < process_count(); i++)
        if (!bytes_append(&border->parcels[i], &mine, sizeof mine))
            return FAIL_MEMORY(engine->error);
    const byte_array *parcels = processes_exchange(TO_EACH, border->parcels, engine->error);
    *had_news = border->has_news = false;
    for (unsigned i = 0; parcels && i < process_count(); i++) {
        const struct note *note = (const void *)parcels[i].items;
        const struct standing *theirs = (const void *)(ARRAY_END(&parcels[i]) - sizeof *theirs);
        for (; (const void *)note < (const void *)theirs; note++)
            if (!perform_note(engine, note))
                return false;
        *had_news |= theirs->has_news;
        engine->report->overflowed |= theirs->overflowed;
        stall->paused = earlier(stall->paused, theirs->stall.paused);
        stall->blocked = earlier(stall->blocked, theirs->stall.blocked);
        border->parcels[i].count = 0;
    }
    return parcels != NULL;
}

static void merge_faults(struct fault *all, struct fault more)
{
    uint64_t count = all->count + more.count;
    if (more.count)
        fault_note(all, more);
    all->count = count;
}

bool border_merge_reports(struct engine *engine)
{
    struct replay_report *all = engine->report;
    const byte_array *parcels = processes_allgather(all, sizeof *all, engine->error);
    *all = (struct replay_report){.overflowed = all->overflowed};
    for (unsigned i = 0; parcels && i < process_count(); i++) {
        const struct replay_report *report = (const void *)parcels[i].items;
        all->messages += report->messages;
        all->most_early_ns = MAXIMUM(all->most_early_ns, report->most_early_ns);
        merge_faults(&all->unmatched_sends, report->unmatched_sends);
        merge_faults(&all->unmatched_receives, report->unmatched_receives);
        merge_faults(&all->lacking, report->lacking);
        merge_faults(&all->mismatched, report->mismatched);
        merge_faults(&all->cycles, report->cycles);
        merge_faults(&all->early, report->early);
    }
    return parcels != NULL;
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
