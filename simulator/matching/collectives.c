/* Collective matching. The n-th collectives of all members of a communicator are one meeting, with
 * a seat for each. A meeting of P members costs time in proportion to P, or P log P when some left
 * before others came. */
#include "simulator/replay/engine.h"
#include "simulator/replay/focus.h"

struct seat {
    struct time_pair entry;
    struct time_pair
        lower; /* the latest entries of the seats before it, once those are all taken */
    int64_t
        leave_ns; /* of the call that awaited the meeting, or until then of the one that joined */
    uint32_t thread;
    int32_t peer;
    uint32_t waiter;                      /* thread + 1 */
    uint32_t first_watcher, next_watcher; /* seats + 1 that wait for this one in particular */
    uint32_t seen_sources;
    uint8_t need, whom;
    bool taken, left;
};

struct meeting {
    struct seat *seats;
    uint32_t size, capacity;
    uint32_t comm, routine, thread;
    uint64_t sequence;
    uint32_t taken, holders;
    uint32_t prefix;    /* seats that are taken, from the first on */
    uint32_t accounted; /* likewise, but also those that never will be */
    uint32_t older, newer;
    uint32_t cause; /* the seat that was last found to hold others up */
    struct time_pair latest, prefix_latest;
    uint8_t collective;
    bool closed, broken, blocking;
    int64_t first_ns;
    /* For members that left early: entries not yet looked at, and the running latest of the rest.
     */
    heap unsorted;
    ARRAY(struct time_pair) sorted;
    bool sorting;
};

struct comm_state {
    uint64_t *sequences; /* per member; NULL while they are all equal */
    uint32_t oldest, newest;
    bool uneven;
};

static const struct time_pair no_stamp = {NO_TIME, NO_TIME};

static struct time_pair later(struct time_pair a, struct time_pair b)
{
    return (struct time_pair){MAXIMUM(a.real_ns, b.real_ns), MAXIMUM(a.model_ns, b.model_ns)};
}

bool meetings_init(struct engine *engine)
{
    engine->comms = calloc(engine->trace->comms.count, sizeof *engine->comms);
    return engine->comms && ARRAY_EXTEND(&engine->meetings, 1);
}

void meetings_free(struct engine *engine)
{
    for (size_t i = 0; i < engine->meetings.count; i++) {
        free(engine->meetings.items[i].seats);
        ARRAY_FREE(&engine->meetings.items[i].unsorted);
        ARRAY_FREE(&engine->meetings.items[i].sorted);
    }
    for (size_t i = 0; engine->comms && i < engine->trace->comms.count; i++)
        free(engine->comms[i].sequences);
    free(engine->comms);
    ARRAY_FREE(&engine->meetings);
    map_free(&engine->open_meetings);
}

static int32_t rank_at(const struct engine *engine, const struct meeting *meeting,
                       uint32_t position)
{
    return comm_member(&engine->trace->comms, meeting->comm, position);
}

static bool tell_order(const struct engine *engine, const struct meeting *meeting, uint32_t before,
                       uint32_t after)
{
    const struct seat *first = &meeting->seats[before], *second = &meeting->seats[after];
    if (before == after || !first->taken || !second->left || second->need != NEED_ALWAYS)
        return true;
    return engine->model->on_order(engine->model->context, rank_at(engine, meeting, before),
                                   first->entry.real_ns, rank_at(engine, meeting, after),
                                   second->leave_ns);
}

/* All pairs would be P squared. A star around one member ties every clock to the others as well. */
static bool tell_orders(const struct engine *engine, const struct meeting *meeting)
{
    uint32_t centre = 0;
    if (collective_spreads(meeting->collective) || collective_gathers(meeting->collective))
        centre = comm_position(&engine->trace->comms, meeting->comm, meeting->seats[0].peer);
    for (uint32_t i = 0; centre != NO_ID && i < meeting->size; i++)
        if (!tell_order(engine, meeting, centre, i) || !tell_order(engine, meeting, i, centre))
            return false;
    return true;
}

static bool retire_if_unused(struct engine *engine, uint32_t id)
{
    struct meeting *meeting = &engine->meetings.items[id];
    if (!meeting->closed || meeting->holders)
        return true;
    meeting->newer = engine->free_meeting;
    engine->free_meeting = id;
    return !engine->model->on_order || tell_orders(engine, meeting);
}

static void wake(struct engine *engine, struct seat *seat)
{
    if (seat->waiter)
        engine_satisfy(engine, &engine->runners[seat->waiter - 1], seat->need);
    seat->waiter = 0;
}

static int64_t weight(const struct meeting *meeting)
{
    return 1 + meeting->size / 2;
}

static struct fault fault_of(const struct engine *engine, const struct meeting *meeting,
                             int32_t peer)
{
    return (struct fault){1,    meeting->first_ns, engine->runners[meeting->thread].rank,
                          peer, meeting->routine,  0};
}

static void tell_gathering(const struct engine *engine, const struct meeting *meeting)
{
    struct gathering gathering = {meeting->routine, meeting->size, {NO_TIME, NO_TIME}, 0};
    for (const struct seat *seat = meeting->seats; seat < meeting->seats + meeting->size; seat++)
        if (seat->entry.real_ns > gathering.last.from_ns)
            gathering.last = (struct interval){seat->entry.real_ns, seat->leave_ns};
    for (const struct seat *seat = meeting->seats; seat < meeting->seats + meeting->size; seat++)
        gathering.waiting_ns +=
            MAXIMUM(overlap_ns(engine->model->window, seat->entry.real_ns, seat->leave_ns) -
                        (gathering.last.to_ns - gathering.last.from_ns),
                    0);
    engine->model->on_gathering(engine->model->context, &gathering);
}

static bool close_meeting(struct engine *engine, uint32_t id)
{
    enum { KEPT_SEQUENCE_BYTES = 4 << 20 };
    struct meeting *meeting = &engine->meetings.items[id];
    struct comm_state *comm = &engine->comms[meeting->comm];
    meeting->closed = true;
    if (engine->model->on_gathering && meeting->blocking && meeting->taken == meeting->size)
        tell_gathering(engine, meeting);
    for (uint32_t i = 0; i < meeting->size; i++)
        wake(engine, &meeting->seats[i]);
    if (meeting->broken && meeting->taken == meeting->size)
        fault_note(&engine->report->cycles, fault_of(engine, meeting, PEER_NONE));
    engine->runners[meeting->thread].ahead -= weight(meeting);
    map_remove(&engine->open_meetings,
               map_find(&engine->open_meetings, meeting->comm, meeting->sequence));
    *(meeting->older ? &engine->meetings.items[meeting->older].newer : &comm->oldest) =
        meeting->newer;
    *(meeting->newer ? &engine->meetings.items[meeting->newer].older : &comm->newest) =
        meeting->older;
    comm->uneven |= meeting->taken < meeting->size;
    /* Programs that make communicators without end would otherwise fill the memory. */
    if (!comm->oldest && !comm->uneven && engine->sequence_bytes > KEPT_SEQUENCE_BYTES) {
        engine->sequence_bytes -= meeting->size * sizeof *comm->sequences;
        free(comm->sequences);
        comm->sequences = NULL;
    }
    return retire_if_unused(engine, id);
}

static void note_lacking(struct engine *engine, const struct meeting *meeting)
{
    for (uint32_t i = 0; i < meeting->size; i++) {
        int32_t rank = rank_at(engine, meeting, i);
        const struct thread *thread = &engine->trace->threads.items[rank];
        bool explained =
            thread->stopped || !thread->steps || engine->trace->ranks.items[rank].facts[FACT_CUT];
        if (!meeting->seats[i].taken &&
            engine->comms[meeting->comm].sequences[i] <= meeting->sequence && !explained) {
            fault_note(&engine->report->lacking, fault_of(engine, meeting, rank));
            return;
        }
    }
}

/* Closes the oldest meetings as long as nobody can still come to them. */
static bool sweep(struct engine *engine, struct comm_state *comm)
{
    while (comm->oldest) {
        struct meeting *meeting = &engine->meetings.items[comm->oldest];
        while (meeting->accounted < meeting->size &&
               (comm->sequences[meeting->accounted] > meeting->sequence ||
                !engine->live_threads[rank_at(engine, meeting, meeting->accounted)]))
            meeting->accounted++;
        if (meeting->accounted < meeting->size)
            return true;
        note_lacking(engine, meeting);
        if (!close_meeting(engine, comm->oldest))
            return false;
    }
    return true;
}

/* 0 when memory runs out. */
static uint32_t open_meeting(struct engine *engine, struct runner *runner, const struct op *op,
                             uint32_t size, uint64_t sequence)
{
    uint32_t id = engine->free_meeting;
    if (id)
        engine->free_meeting = engine->meetings.items[id].newer;
    else if (ARRAY_EXTEND(&engine->meetings, engine->meetings.count + 1))
        id = (uint32_t)engine->meetings.count - 1;
    if (!id || !map_put(&engine->open_meetings, op->comm, sequence, id))
        return 0;
    struct meeting *meeting = &engine->meetings.items[id];
    if (meeting->capacity < size) {
        engine->seat_bytes += (size - meeting->capacity) * sizeof(struct seat) + sizeof *meeting;
        free(meeting->seats);
        meeting->seats = malloc(size * sizeof(struct seat));
        meeting->capacity = size;
        if (!meeting->seats)
            return 0;
    }
    memset(meeting->seats, 0, size * sizeof(struct seat));
    struct comm_state *comm = &engine->comms[op->comm];
    meeting->size = size;
    meeting->comm = op->comm;
    meeting->routine = runner->cursor.step.routine;
    meeting->thread = runner_id(engine, runner);
    meeting->sequence = sequence;
    meeting->taken = meeting->holders = meeting->prefix = meeting->accounted = meeting->newer =
        meeting->cause = 0;
    meeting->blocking = !op->request;
    meeting->older = comm->newest;
    meeting->latest = meeting->prefix_latest = meeting->seats[0].lower = no_stamp;
    meeting->collective = op->collective;
    meeting->closed = meeting->broken = meeting->sorting = false;
    meeting->first_ns = runner->entry.real_ns;
    meeting->unsorted.count = meeting->sorted.count = 0;
    *(comm->newest ? &engine->meetings.items[comm->newest].newer : &comm->oldest) = id;
    comm->newest = id;
    runner->ahead += weight(meeting);
    return id;
}

/* The next seat that this one waits for in particular and that is still empty, or NO_ID. */
static uint32_t next_missing(const struct engine *engine, const struct meeting *meeting,
                             struct seat *seat)
{
    const struct comms *comms = &engine->trace->comms;
    const int32_t *ranks =
        seat->whom == WHOM_ROOT ? &seat->peer : comms->groups.items[seat->peer].ranks;
    uint32_t count = seat->whom == WHOM_ROOT ? 1 : comms->groups.items[seat->peer].size;
    for (; seat->seen_sources < count; seat->seen_sources++) {
        uint32_t position = comm_position(comms, meeting->comm, ranks[seat->seen_sources]);
        if (position != NO_ID && !meeting->seats[position].taken)
            return position;
    }
    return NO_ID;
}

/* True if the seat has to go on waiting, in which case it will be woken. */
static bool keep_waiting(const struct engine *engine, struct meeting *meeting, uint32_t position)
{
    struct seat *seat = &meeting->seats[position];
    if (meeting->closed || seat->whom == WHOM_ALL)
        return !meeting->closed;
    if (seat->whom == WHOM_LOWER)
        return meeting->prefix < position;
    uint32_t missing = next_missing(engine, meeting, seat);
    if (missing == NO_ID)
        return false;
    seat->next_watcher = meeting->seats[missing].first_watcher;
    meeting->seats[missing].first_watcher = position + 1;
    return true;
}

static void announce(struct engine *engine, struct meeting *meeting, uint32_t position)
{
    for (uint32_t watcher = meeting->seats[position].first_watcher, next; watcher; watcher = next) {
        struct seat *seat = &meeting->seats[watcher - 1];
        next = seat->next_watcher;
        if (seat->waiter && !keep_waiting(engine, meeting, watcher - 1))
            wake(engine, seat);
    }
    if (meeting->collective != COLLECTIVE_SCAN && meeting->collective != COLLECTIVE_EXSCAN)
        return;
    while (meeting->prefix + 1 < meeting->size && meeting->seats[meeting->prefix].taken) {
        meeting->prefix_latest =
            later(meeting->prefix_latest, meeting->seats[meeting->prefix].entry);
        struct seat *seat = &meeting->seats[++meeting->prefix];
        seat->lower = meeting->prefix_latest;
        if (seat->whom == WHOM_LOWER)
            wake(engine, seat);
    }
}

/* The member's count of collectives; NULL, and no error, if it has nobody to meet. */
static bool find_sequence(struct engine *engine, const struct runner *runner, uint32_t id,
                          uint32_t *position, uint64_t **sequence)
{
    struct comm_state *comm = &engine->comms[id];
    uint32_t size = comm_size(&engine->trace->comms, id);
    *position = comm_position(&engine->trace->comms, id, runner->rank);
    *sequence = NULL;
    if (*position == NO_ID)
        fault_note(&engine->report->mismatched,
                   (struct fault){1, runner->entry.real_ns, runner->rank, PEER_NONE,
                                  runner->cursor.step.routine, 0});
    if (size < 2 || *position == NO_ID)
        return true;
    if (!comm->sequences) {
        comm->sequences = calloc(size, sizeof *comm->sequences);
        engine->sequence_bytes += size * sizeof *comm->sequences;
        if (!comm->sequences)
            return FAIL_MEMORY(engine->error);
    }
    *sequence = &comm->sequences[*position];
    return true;
}

bool meeting_join(struct engine *engine, struct runner *runner, const struct op *op,
                  struct ticket *ticket)
{
    const struct comms *comms = &engine->trace->comms;
    uint64_t *sequence;
    *ticket = (struct ticket){0};
    if (!find_sequence(engine, runner, op->comm, &ticket->position, &sequence))
        return false;
    if (!sequence)
        return true;
    uint32_t id = (uint32_t)map_get(&engine->open_meetings, op->comm, *sequence);
    if (!id && !(id = open_meeting(engine, runner, op, comm_size(comms, op->comm), *sequence)))
        return FAIL_MEMORY(engine->error);
    ++*sequence;

    struct meeting *meeting = &engine->meetings.items[id];
    struct collective_rule rule = rule_for_collective(engine->rules, op, runner->rank,
                                                      comms->items[op->comm].second != NO_ID);
    if (op->collective != meeting->collective || meeting->seats[ticket->position].taken) {
        fault_note(&engine->report->mismatched, fault_of(engine, meeting, runner->rank));
        rule.need = NEED_NOTHING;
    }
    struct seat *seat = &meeting->seats[ticket->position];
    seat->entry = runner->entry;
    seat->leave_ns = runner->cursor.step.leave_ns;
    seat->thread = runner_id(engine, runner);
    seat->peer = op->peer;
    seat->need = (uint8_t)rule.need;
    seat->whom = (uint8_t)rule.whom;
    seat->taken = true;
    meeting->latest = later(meeting->latest, seat->entry);
    if (meeting->sorting &&
        !heap_push(&meeting->unsorted, seat->entry.real_ns, seat->entry.model_ns))
        return FAIL_MEMORY(engine->error);
    if (rule.need != NEED_NOTHING) {
        ticket->meeting = id;
        meeting->holders++;
    }
    announce(engine, meeting, ticket->position);
    if (++meeting->taken == meeting->size)
        return close_meeting(engine, id);
    return !engine->some_absent || sweep(engine, &engine->comms[op->comm]);
}

bool meetings_skip(struct engine *engine, const struct runner *runner, const struct op *op)
{
    uint32_t position;
    uint64_t *sequence;
    if (!find_sequence(engine, runner, op->comm, &position, &sequence))
        return false;
    if (!sequence)
        return true;
    *sequence += MINIMUM(op->count, UINT64_C(1) << 40);
    engine->some_absent = engine->comms[op->comm].uneven = true;
    return sweep(engine, &engine->comms[op->comm]);
}

bool meeting_await(struct engine *engine, struct runner *runner, struct ticket ticket)
{
    struct meeting *meeting = &engine->meetings.items[ticket.meeting];
    if (keep_waiting(engine, meeting, ticket.position)) {
        meeting->seats[ticket.position].waiter = runner_id(engine, runner) + 1;
        runner_await(runner, meeting->seats[ticket.position].need);
    }
    return ARRAY_PUSH(&runner->tickets, ticket) || FAIL_MEMORY(engine->error);
}

bool meeting_abandon(struct engine *engine, struct ticket ticket)
{
    engine->meetings.items[ticket.meeting].holders--;
    return retire_if_unused(engine, ticket.meeting);
}

/* The latest entries among the members that had entered by `time_ns`. */
static bool latest_until(struct meeting *meeting, int64_t time_ns, struct time_pair *latest)
{
    for (uint32_t i = 0; !meeting->sorting && i < meeting->size; i++)
        if (meeting->seats[i].taken &&
            !heap_push(&meeting->unsorted, meeting->seats[i].entry.real_ns,
                       meeting->seats[i].entry.model_ns))
            return false;
    meeting->sorting = true;
    while (meeting->unsorted.count && meeting->unsorted.items[0].key <= time_ns) {
        struct heap_item item = heap_pop(&meeting->unsorted);
        struct time_pair running =
            later(meeting->sorted.count ? *ARRAY_LAST(&meeting->sorted) : no_stamp,
                  (struct time_pair){item.key, item.value});
        if (!ARRAY_PUSH(&meeting->sorted, running))
            return false;
    }
    size_t low = 0, high = meeting->sorted.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (meeting->sorted.items[middle].real_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    *latest = low ? meeting->sorted.items[low - 1] : no_stamp;
    return true;
}

/* `stamp` is the entry of a seat, or the latest of several. */
static void depend_on(const struct engine *engine, struct runner *runner, struct meeting *meeting,
                      const struct seat *seat, struct time_pair stamp)
{
    if (!runner_depend(runner, seat->need, stamp) || !engine->model->on_dependency ||
        stamp.real_ns == NO_TIME)
        return;
    /* The bound is for a damaged trace, in which a seat may be taken twice. */
    for (uint32_t tries = 0;
         tries < meeting->size && (!meeting->seats[meeting->cause].taken ||
                                   meeting->seats[meeting->cause].entry.real_ns != stamp.real_ns);
         tries++)
        meeting->cause = (meeting->cause + 1) % meeting->size;
    engine->model->on_dependency(
        engine->model->context, runner_id(engine, runner), &runner->cursor.step,
        &(struct dependency){stamp, seat->entry, 0, meeting->seats[meeting->cause].thread,
                             OP_COLLECTIVE, 0, meeting->collective});
}

static void depend_on_seat(const struct engine *engine, struct runner *runner,
                           struct meeting *meeting, const struct seat *seat, uint32_t position)
{
    if (position != NO_ID && meeting->seats[position].taken) {
        meeting->cause = position;
        depend_on(engine, runner, meeting, seat, meeting->seats[position].entry);
    }
}

static bool depend(const struct engine *engine, struct runner *runner, struct meeting *meeting,
                   uint32_t position)
{
    const struct comms *comms = &engine->trace->comms;
    const struct seat *seat = &meeting->seats[position];
    int64_t leave_ns = runner->cursor.step.leave_ns;
    if (seat->whom == WHOM_ALL) {
        struct time_pair latest = meeting->latest;
        if (seat->need == NEED_IF_ENTERED && latest.real_ns > leave_ns &&
            !latest_until(meeting, leave_ns, &latest))
            return FAIL_MEMORY(engine->error);
        depend_on(engine, runner, meeting, seat, latest);
    } else if (seat->whom == WHOM_ROOT) {
        depend_on_seat(engine, runner, meeting, seat,
                       comm_position(comms, meeting->comm, seat->peer));
    } else if (seat->whom == WHOM_SOURCES) {
        const struct group *sources = &comms->groups.items[seat->peer];
        for (uint32_t i = 0; i < sources->size; i++)
            depend_on_seat(engine, runner, meeting, seat,
                           comm_position(comms, meeting->comm, sources->ranks[i]));
    } else if (meeting->prefix >= position && seat->lower.real_ns <= leave_ns) {
        depend_on(engine, runner, meeting, seat, seat->lower);
    } else {
        for (uint32_t i = 0; i < position; i++)
            depend_on_seat(engine, runner, meeting, seat, i);
    }
    return true;
}

bool meetings_settle(struct engine *engine, struct runner *runner)
{
    while (runner->tickets.count) {
        struct ticket ticket = runner->tickets.items[--runner->tickets.count];
        struct meeting *meeting = &engine->meetings.items[ticket.meeting];
        struct seat *seat = &meeting->seats[ticket.position];
        meeting->broken |= seat->waiter && seat->need == NEED_ALWAYS;
        seat->waiter = 0;
        seat->left = true;
        seat->leave_ns = runner->cursor.step.leave_ns;
        if (!depend(engine, runner, meeting, ticket.position) || !meeting_abandon(engine, ticket))
            return false;
    }
    return true;
}

bool meetings_report(struct engine *engine)
{
    for (size_t i = 0; i < engine->trace->comms.count; i++)
        if (!sweep(engine, &engine->comms[i]))
            return false;
    return true;
}
