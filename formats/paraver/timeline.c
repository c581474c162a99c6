#include "formats/paraver/timeline.h"

#include "formats/paraver/vocabulary.h"

#define RUNNING STEP_KIND_COUNT

struct timeline {
    const struct timeline_source *source;
    struct thread_load *load;
    ARRAY(struct sort_record) group; /* the records of one instant */
    unsigned kinds;                  /* a bit for each kind among them */

    uint64_t state;
    int64_t state_end_ns;
    bool in_gap; /* no state covers the time */
    bool in_call, flushing;
    int64_t flush_ns;
    struct step step; /* under way; its kind is RUNNING in a burst */
    struct sort_record collective;
    bool has_collective;
    uint32_t counted;      /* a bit for each counter that the burst under way has */
    uint32_t read, missed; /* and that any had, or lacked */
    uint64_t *counters, step_counters[MAX_COUNTERS];
    id_array regions;
};

static uint32_t kind_of_state(const struct timeline *timeline)
{
    const uint64_t mpi_states = 1 << STATE_RECEIVING | 1 << STATE_SENDING | 1 << STATE_TESTING |
                                1 << STATE_WAITING | 1 << STATE_IMMEDIATE_SEND |
                                1 << STATE_IMMEDIATE_RECEIVE | 1 << STATE_COLLECTIVE |
                                1 << STATE_SEND_RECEIVE;
    switch (timeline->state) {
    case STATE_RUNNING:
        return RUNNING;
    case STATE_NOT_CREATED:
        return STEP_ABSENT;
    case STATE_IO:
        return timeline->flushing ? STEP_FLUSH : STEP_IO;
    case STATE_OFF:
        return STEP_OFF;
    default:
        /* A cut trace can start in a call, of which then only the state is left. */
        return timeline->state < 64 && mpi_states >> timeline->state & 1 ? STEP_CALL : STEP_IDLE;
    }
}

static bool add_op(const struct timeline *timeline, const struct op *op, uint64_t request)
{
    return builder_op(&timeline->load->builder, op, request, timeline->load->end_ns,
                      timeline->load->error);
}

static bool add_collective(struct timeline *timeline, int64_t leave_ns)
{
    const struct scan *scan = timeline->source->scan;
    const uint64_t *values = timeline->collective.values;
    const struct scanned_comm *comm = values[0] ? &scan->comms.items[values[0] - 1] : NULL;
    if (!comm || comm->comm == NO_ID) {
        THREAD_DAMAGE(timeline->load,
                      "%s: rank %d has collectives on a communicator that is not defined; they "
                      "depend on nothing",
                      timeline->source->name, timeline->load->thread->rank);
        return true;
    }
    struct op op = {.kind = OP_COLLECTIVE,
                    .collective = scan->trace->routines.items[timeline->step.routine].collective,
                    .comm = comm->comm,
                    .bytes = values[1],
                    .received_bytes = values[2],
                    .peer = PEER_NONE};
    /* Extrae gives a reduction's buffer, and the model what goes to all peers. */
    if (collective_counts_every_peer(op.collective))
        op.bytes *= comm_size(&timeline->load->trace->comms, op.comm);
    if (values[3] && values[3] <= comm->roots.count)
        op.peer = (int32_t)comm->roots.items[values[3] - 1] - 1;
    /* One that ended before some member's first began was under way in that member at the cut. */
    bool meets_all = op.collective == COLLECTIVE_BARRIER || op.collective == COLLECTIVE_ALLREDUCE ||
                     op.collective == COLLECTIVE_ALLGATHER || op.collective == COLLECTIVE_ALLTOALL;
    return (scan->edited && meets_all && leave_ns < comm->all_in_ns) ||
           add_op(timeline, &op, NO_REQUEST);
}

static bool close_step(struct timeline *timeline, int64_t now_ns)
{
    if (timeline->step.kind == RUNNING)
        return true;
    bool added = !timeline->has_collective || add_collective(timeline, now_ns);
    timeline->has_collective = false;
    timeline->step.leave_ns = now_ns;
    added = added && builder_step(&timeline->load->builder, &timeline->step, timeline->load->error);
    timeline->step.kind = RUNNING;
    return added;
}

/* Gives the counters of the burst that ends, or NULL. */
static const uint64_t *take_counters(struct timeline *timeline)
{
    if (!timeline->counted)
        return NULL;
    size_t size = timeline->load->trace->counters.count * sizeof *timeline->counters;
    bool usable = !(timeline->source->needed_counters & ~timeline->counted);
    memcpy(timeline->step_counters, timeline->counters, size);
    memset(timeline->counters, 0, size);
    timeline->read |= timeline->counted;
    timeline->missed |= ~timeline->counted;
    timeline->counted = 0;
    return usable ? timeline->step_counters : NULL;
}

static bool open_step(struct timeline *timeline, uint32_t kind, uint32_t routine, int64_t now_ns)
{
    if (!close_step(timeline, now_ns))
        return false;
    timeline->step = (struct step){.enter_ns = now_ns, .kind = kind, .routine = routine};
    if (kind != RUNNING)
        timeline->step.counters = take_counters(timeline);
    return true;
}

static bool follow_state(struct timeline *timeline, int64_t now_ns)
{
    uint32_t kind = kind_of_state(timeline);
    return timeline->in_call || (kind == timeline->step.kind && !timeline->step.routine) ||
           open_step(timeline, kind, 0, now_ns);
}

/* Gives the step under way the instant's records of one kind. */
static bool add_messages(struct timeline *timeline, uint32_t kind)
{
    if (!(timeline->kinds >> kind & 1))
        return true;
    timeline->kinds &= ~(1U << kind);
    const struct routine *routine = &timeline->load->trace->routines.items[timeline->step.routine];
    for (const struct sort_record *record = timeline->group.items;
         record < ARRAY_END(&timeline->group); record++) {
        if (record->kind != kind)
            continue;
        const uint64_t *values = record->values;
        struct op op = {.kind = OP_RECV};
        if (kind != RECORD_POST)
            op = (struct op){.kind = kind == RECORD_SEND ? OP_SEND : OP_RECV_DONE,
                             .peer = (int32_t)values[0],
                             .tag = (int64_t)values[1],
                             .bytes = values[2],
                             .comm = timeline->source->first_lane_comm + (uint32_t)values[3]};
        /* The format does not say which call completes a non-blocking send. */
        if (kind == RECORD_SEND)
            op.mode = routine->send_mode |
                      (routine->immediate || !timeline->step.routine ? MODE_DETACHED : 0);
        if (!add_op(timeline, &op,
                    kind == RECORD_SEND ? NO_REQUEST : values[kind == RECORD_POST ? 0 : 4]))
            return false;
    }
    return true;
}

static bool add_all_messages(struct timeline *timeline)
{
    return add_messages(timeline, RECORD_SEND) && add_messages(timeline, RECORD_POST) &&
           add_messages(timeline, RECORD_RECEIVE);
}

static bool add_flush(struct timeline *timeline, bool begins, int64_t now_ns)
{
    bool ends_in_call = timeline->flushing && !begins && timeline->in_call;
    int64_t from_ns = MAXIMUM(timeline->flush_ns, timeline->step.enter_ns);
    timeline->flushing = begins;
    timeline->flush_ns = now_ns;
    return !ends_in_call || add_op(timeline,
                                   &(struct op){.kind = OP_FLUSH,
                                                .offset_ns = from_ns - timeline->step.enter_ns,
                                                .length_ns = now_ns - from_ns},
                                   NO_REQUEST);
}

static bool add_region(struct timeline *timeline, uint32_t routine, int64_t now_ns)
{
    id_array *regions = &timeline->regions;
    if (timeline->in_call || (!routine && !regions->count))
        return true;
    if (regions->count == MAX_NESTING)
        return FAIL(timeline->load->error, "it nests regions deeper than the limit of %u",
                    MAX_NESTING);
    if (routine && !ARRAY_PUSH(regions, routine))
        return FAIL_MEMORY(timeline->load->error);
    return open_step(timeline, routine ? STEP_ENTER : STEP_LEAVE,
                     routine ? routine : regions->items[--regions->count], now_ns) &&
           close_step(timeline, now_ns);
}

/* A reading covers the time since the last, so it is a burst's if the thread was running up to it.
 */
static void add_counters(struct timeline *timeline, const struct sort_record *record)
{
    for (uint32_t i = 0; timeline->step.kind == RUNNING && i + 1 < record->count; i += 2) {
        timeline->counters[record->values[i]] += record->values[i + 1];
        timeline->counted |= 1U << record->values[i];
    }
}

/* At one instant, what is received belongs to the call that ends and what is posted to the one that
 * begins. A call that ends is told by whether another begins. */
static bool add_calls(struct timeline *timeline, int64_t now_ns)
{
    const struct sort_record *end = ARRAY_END(&timeline->group);
    bool begins = false;
    for (const struct sort_record *record = timeline->group.items; record < end; record++)
        begins |= record->kind == RECORD_CALL && record->values[0];
    if (timeline->step.kind == STEP_CALL &&
        !(begins ? timeline->kinds >> RECORD_POST & 1 || add_messages(timeline, RECORD_RECEIVE)
                 : add_all_messages(timeline)))
        return false;
    for (const struct sort_record *record = timeline->group.items; record < end; record++) {
        bool added = true;
        if (record->kind == RECORD_CALL && record->values[0]) {
            timeline->in_call = true;
            added = open_step(timeline, STEP_CALL, (uint32_t)record->values[0] - 1, now_ns) &&
                    add_all_messages(timeline);
        } else if (record->kind == RECORD_CALL && timeline->in_call) {
            timeline->in_call = false;
            added = close_step(timeline, now_ns);
        } else if (record->kind == RECORD_COLLECTIVE && timeline->in_call) {
            timeline->collective = *record;
            timeline->has_collective = true;
        } else if (record->kind == RECORD_SITE && timeline->in_call) {
            timeline->step.site = (uint32_t)record->values[0];
        } else if (record->kind == RECORD_REGION) {
            added = add_region(timeline, (uint32_t)record->values[0], now_ns);
        }
        if (!added)
            return false;
    }
    return true;
}

static bool end_state_before(struct timeline *timeline, int64_t now_ns)
{
    if (timeline->in_gap || timeline->state_end_ns >= now_ns)
        return true;
    timeline->state = STATE_IDLE;
    timeline->in_gap = true;
    return follow_state(timeline, MAXIMUM(timeline->state_end_ns, timeline->load->end_ns));
}

static bool take_instant(struct timeline *timeline)
{
    const unsigned messages = 1 << RECORD_SEND | 1 << RECORD_POST | 1 << RECORD_RECEIVE;
    struct thread_load *load = timeline->load;
    int64_t now_ns = timeline->group.items[0].time_ns;
    if (!load->begun) {
        thread_load_begin(load, now_ns);
        timeline->step = (struct step){.enter_ns = now_ns, .kind = RUNNING};
        timeline->state_end_ns = now_ns;
    }
    if (!end_state_before(timeline, now_ns))
        return false;
    bool first = now_ns == load->thread->begin_ns;
    load->end_ns = now_ns;
    for (const struct sort_record *record = timeline->group.items;
         record < ARRAY_END(&timeline->group); record++) {
        if (record->kind == RECORD_COUNTERS && !first) {
            add_counters(timeline, record);
        } else if (record->kind == RECORD_STATE &&
                   (record->values[1] || timeline->state_end_ns <= now_ns)) {
            timeline->state = record->values[0];
            timeline->state_end_ns = now_ns + (int64_t)record->values[1];
            timeline->in_gap = false;
        } else if (record->kind == RECORD_FLUSH &&
                   !add_flush(timeline, record->values[0], now_ns)) {
            return false;
        }
    }
    if (!add_calls(timeline, now_ns) ||
        (timeline->state_end_ns > now_ns && !follow_state(timeline, now_ns)))
        return false;
    if (!(timeline->kinds & messages))
        return true;
    if (timeline->step.kind == STEP_CALL)
        return add_all_messages(timeline);
    return open_step(timeline, STEP_CALL, 0, now_ns) && add_all_messages(timeline) &&
           close_step(timeline, now_ns) && follow_state(timeline, now_ns);
}

/* They must outlive the timeline. */
static void keep_end_counters(const struct timeline *timeline, const uint64_t *counters)
{
    timeline->load->end_counters =
        counters ? memcpy(timeline->counters, counters, sizeof timeline->step_counters) : NULL;
}

static bool finish(struct timeline *timeline)
{
    struct thread_load *load = timeline->load;
    if (!load->begun)
        return true;
    /* Events after the last state do not lengthen the thread. */
    if (timeline->in_gap && timeline->step.kind == STEP_IDLE) {
        load->end_ns = timeline->step.enter_ns;
        keep_end_counters(timeline, timeline->step.counters);
        return true;
    }
    load->end_ns = MAXIMUM(load->end_ns, MINIMUM(timeline->state_end_ns, timeline->source->end_ns));
    if (!close_step(timeline, load->end_ns))
        return false;
    keep_end_counters(timeline, take_counters(timeline));
    return true;
}

bool timeline_read(void *context, struct thread_load *load)
{
    struct timeline_source *source = context;
    struct timeline timeline = {
        .source = source,
        .load = load,
        .counters = memset(source->end_counters[load->worker], 0, sizeof *source->end_counters)};
    struct sort_reader reader;
    external_sort_open(&reader, &source->scan->spool, source->lanes[load->index], load->error);
    bool read = true;
    for (bool more = true; read && more;) {
        more = external_sort_next(&reader) && reader.record.time_ns <= source->end_ns;
        if (timeline.group.count &&
            (!more || reader.record.time_ns != timeline.group.items[0].time_ns)) {
            read = take_instant(&timeline);
            timeline.group.count = timeline.kinds = 0;
        }
        if (more && read) {
            timeline.kinds |= 1U << reader.record.kind;
            read = timeline.group.count < MAX_STEP_OPS / 4
                       ? ARRAY_PUSH(&timeline.group, reader.record) || FAIL_MEMORY(load->error)
                       : FAIL(load->error,
                              "a thread has more than the limit of %u records at one time",
                              MAX_STEP_OPS / 4);
        }
    }
    read = external_sort_close(&reader) && read && finish(&timeline);
    load->cut = source->cut;
    source->counters_read |= timeline.read;
    source->counters_missed |= timeline.missed;
    ARRAY_FREE(&timeline.group);
    ARRAY_FREE(&timeline.regions);
    return read;
}
