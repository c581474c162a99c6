#include "formats/paraver/decoder.h"

#include "formats/paraver/vocabulary.h"

/* In place of a step's kind: the thread is computing, so it is between steps. */
#define RUNNING STEP_KIND_COUNT

struct decoder {
    const struct decoder_input *input;
    struct thread_load *load;
    ARRAY(struct sort_record) instant; /* the records that have the current time */
    unsigned kinds;                    /* a bit for each kind among them */

    uint64_t state;
    int64_t state_end_ns;
    bool in_gap; /* the last state has ended, and no other has begun */
    bool in_call, flushing;
    int64_t flush_ns;
    bool in_burst_mode;
    int64_t mpi_ns;   /* that burst mode has reported, and that is in no step yet */
    struct step step; /* the one under way; its kind is RUNNING during a burst */
    struct sort_record collective;
    bool has_collective;
    uint32_t counted;      /* a bit for each counter that the burst under way has */
    uint32_t read, missed; /* and for each that any burst so far had, or lacked */
    uint64_t *counters, step_counters[MAX_COUNTERS];
    id_array regions;
    uint32_t device_call; /* the routine of the one under way, or 0 */
};

static uint32_t kind_of_state(const struct decoder *decoder)
{
    const uint64_t mpi_states = 1 << STATE_RECEIVING | 1 << STATE_SENDING | 1 << STATE_TESTING |
                                1 << STATE_WAITING | 1 << STATE_IMMEDIATE_SEND |
                                1 << STATE_IMMEDIATE_RECEIVE | 1 << STATE_COLLECTIVE |
                                1 << STATE_SEND_RECEIVE;
    switch (decoder->state) {
    case STATE_RUNNING:
        return RUNNING;
    case STATE_NOT_CREATED:
        return STEP_ABSENT;
    case STATE_IO:
        return decoder->flushing ? STEP_FLUSH : STEP_IO;
    case STATE_OFF:
        return STEP_OFF;
    default:
        if (decoder->device_call)
            return RUNNING;
        /* An MPI state without a call's event: a trace from Paraver's cutter can begin in the
         * middle of a call. */
        return decoder->state < 64 && mpi_states >> decoder->state & 1 ? STEP_CALL : STEP_IDLE;
    }
}

static bool add_op(const struct decoder *decoder, const struct op *op, uint64_t request)
{
    return builder_op(&decoder->load->builder, op, request, decoder->load->end_ns,
                      decoder->load->error);
}

static bool add_collective(struct decoder *decoder, int64_t leave_ns)
{
    const struct scan *scan = decoder->input->scan;
    const uint64_t *values = decoder->collective.values;
    const struct scanned_comm *comm = values[0] ? &scan->comms.items[values[0] - 1] : NULL;
    if (!comm || comm->comm == NO_ID) {
        THREAD_DAMAGE(decoder->load,
                      "%s: rank %d has collectives on a communicator that is not defined; they "
                      "depend on nothing",
                      decoder->input->name, decoder->load->thread->rank);
        return true;
    }
    struct op op = {.kind = OP_COLLECTIVE,
                    .collective = scan->trace->routines.items[decoder->step.routine].collective,
                    .comm = comm->comm,
                    .bytes = values[1],
                    .received_bytes = values[2],
                    .peer = PEER_NONE};
    /* Extrae records the size of the buffer. The model wants the bytes summed over all peers. */
    if (collective_counts_every_peer(op.collective))
        op.bytes *= comm_size(&decoder->load->trace->comms, op.comm);
    if (values[3] && values[3] <= comm->roots.count)
        op.peer = (int32_t)comm->roots.items[values[3] - 1] - 1;
    /* If this call waits for all members, yet ended before some member entered its first
     * collective, then Paraver's cutter has removed that member's call. It is left out, or every
     * later collective would be matched with the wrong one. */
    bool waits_for_all =
        op.collective == COLLECTIVE_BARRIER || op.collective == COLLECTIVE_ALLREDUCE ||
        op.collective == COLLECTIVE_ALLGATHER || op.collective == COLLECTIVE_ALLTOALL;
    return (scan->edited && waits_for_all && leave_ns < comm->all_entered_ns) ||
           add_op(decoder, &op, NO_REQUEST);
}

/* In burst mode, the time between two long bursts holds short ones and MPI calls, of which only the
 * sum is known. It becomes one call, and then one burst without counters. */
static bool close_gap_between_bursts(struct decoder *decoder, int64_t now_ns)
{
    struct step call = decoder->step, end = {now_ns, now_ns, .kind = STEP_CALL};
    int64_t length_ns = now_ns - call.enter_ns, mpi_ns = decoder->input->scan->has_mpi_times
                                                             ? MINIMUM(decoder->mpi_ns, length_ns)
                                                             : length_ns;
    decoder->mpi_ns -= MINIMUM(decoder->mpi_ns, mpi_ns);
    decoder->step.kind = RUNNING;
    call.kind = STEP_CALL;
    call.leave_ns = call.enter_ns + mpi_ns;
    return builder_step(&decoder->load->builder, &call, decoder->load->error) &&
           builder_step(&decoder->load->builder, &end, decoder->load->error);
}

static bool close_step(struct decoder *decoder, int64_t now_ns)
{
    if (decoder->step.kind == RUNNING)
        return true;
    if (decoder->in_burst_mode && decoder->step.kind == STEP_IDLE)
        return close_gap_between_bursts(decoder, now_ns);
    bool added = !decoder->has_collective || add_collective(decoder, now_ns);
    decoder->has_collective = false;
    decoder->step.leave_ns = now_ns;
    added = added && builder_step(&decoder->load->builder, &decoder->step, decoder->load->error);
    decoder->step.kind = RUNNING;
    return added;
}

/* Gives the counters of the burst that is ending, or NULL if it has none, and resets them. */
static const uint64_t *take_counters(struct decoder *decoder)
{
    if (!decoder->counted)
        return NULL;
    size_t size = decoder->load->trace->counters.count * sizeof *decoder->counters;
    bool usable = !(decoder->input->needed_counters & ~decoder->counted);
    memcpy(decoder->step_counters, decoder->counters, size);
    memset(decoder->counters, 0, size);
    decoder->read |= decoder->counted;
    decoder->missed |= ~decoder->counted;
    decoder->counted = 0;
    return usable ? decoder->step_counters : NULL;
}

static bool open_step(struct decoder *decoder, uint32_t kind, uint32_t routine, int64_t now_ns)
{
    if (!close_step(decoder, now_ns))
        return false;
    decoder->step = (struct step){.enter_ns = now_ns, .kind = kind, .routine = routine};
    if (kind != RUNNING)
        decoder->step.counters = take_counters(decoder);
    return true;
}

/* Outside MPI calls, begins a new step or burst if the thread's Paraver state calls for one. */
static bool follow_state(struct decoder *decoder, int64_t now_ns)
{
    uint32_t kind = kind_of_state(decoder);
    return decoder->in_call ||
           (kind == decoder->step.kind && (!decoder->step.routine || kind == STEP_IO)) ||
           open_step(decoder, kind, 0, now_ns);
}

/* Adds the current instant's sends, posts or receives (`kind`) to the step under way, once. */
static bool add_messages(struct decoder *decoder, uint32_t kind)
{
    if (!(decoder->kinds >> kind & 1))
        return true;
    decoder->kinds &= ~(1U << kind);
    const struct routine *routine = &decoder->load->trace->routines.items[decoder->step.routine];
    FOR_EACH (const struct sort_record, record, &decoder->instant) {
        if (record->kind != kind)
            continue;
        const uint64_t *values = record->values;
        struct op op = {.kind = OP_RECV};
        if (kind != RECORD_POST)
            op = (struct op){.kind = kind == RECORD_SEND ? OP_SEND : OP_RECV_DONE,
                             .peer = (int32_t)values[0],
                             .tag = (int64_t)values[1],
                             .bytes = values[2],
                             .comm = decoder->input->first_virtual_comm + (uint32_t)values[3]};
        /* The file does not say which call completes a non-blocking send, so none waits for it. */
        if (kind == RECORD_SEND)
            op.mode = routine->send_mode |
                      (routine->immediate || !decoder->step.routine ? MODE_DETACHED : 0);
        if (!add_op(decoder, &op,
                    kind == RECORD_SEND ? NO_REQUEST : values[kind == RECORD_POST ? 0 : 4]))
            return false;
    }
    return true;
}

static bool add_all_messages(struct decoder *decoder)
{
    return add_messages(decoder, RECORD_SEND) && add_messages(decoder, RECORD_POST) &&
           add_messages(decoder, RECORD_RECEIVE);
}

static bool add_flush(struct decoder *decoder, bool begins, int64_t now_ns)
{
    bool ends_in_call = decoder->flushing && !begins && decoder->in_call;
    int64_t from_ns = MAXIMUM(decoder->flush_ns, decoder->step.enter_ns);
    decoder->flushing = begins;
    decoder->flush_ns = now_ns;
    return !ends_in_call || add_op(decoder,
                                   &(struct op){.kind = OP_FLUSH,
                                                .offset_ns = from_ns - decoder->step.enter_ns,
                                                .length_ns = now_ns - from_ns},
                                   NO_REQUEST);
}

/* Ends the call of a device's runtime that is under way, and begins `routine` unless that is 0. No
 * other region or call lies within one, and those that MPI makes are part of its call. */
static bool add_device_call(struct decoder *decoder, uint32_t routine, int64_t now_ns)
{
    uint32_t last = decoder->device_call;
    if (decoder->in_call)
        return true;
    decoder->device_call = routine;
    return (!last ||
            (open_step(decoder, STEP_LEAVE, last, now_ns) && close_step(decoder, now_ns))) &&
           (!routine ||
            (open_step(decoder, STEP_ENTER, routine, now_ns) && close_step(decoder, now_ns)));
}

static bool add_region(struct decoder *decoder, uint32_t routine, int64_t now_ns)
{
    id_array *regions = &decoder->regions;
    if (decoder->in_call || (!routine && !regions->count))
        return true;
    if (regions->count == MAX_NESTING)
        return FAIL(decoder->load->error, "it nests regions deeper than the limit of %u",
                    MAX_NESTING);
    if (routine)
        ARRAY_PUSH(regions, routine);
    return add_device_call(decoder, 0, now_ns) &&
           open_step(decoder, routine ? STEP_ENTER : STEP_LEAVE,
                     routine ? routine : regions->items[--regions->count], now_ns) &&
           close_step(decoder, now_ns);
}

static bool add_file_call(struct decoder *decoder, const uint64_t *values, int64_t now_ns)
{
    const char *name = names_text(&decoder->load->trace->routine_names, values[0]);
    enum file_access access = strcmp(name, IO_PREFIX "read") == 0    ? FILE_READ
                              : strcmp(name, IO_PREFIX "write") == 0 ? FILE_WRITE
                                                                     : FILE_OTHER;
    struct op op = file_op((uint32_t)values[1], access, access == FILE_OTHER ? 0 : values[2]);
    return open_step(decoder, STEP_IO, (uint32_t)values[0], now_ns) &&
           add_op(decoder, &op, NO_REQUEST);
}

/* A counter event holds the increase since the one before. It counts for the burst only if the
 * thread was computing until now; otherwise it measured an MPI call, and is dropped. */
static void add_counters(struct decoder *decoder, const struct sort_record *record)
{
    for (uint32_t i = 0; decoder->step.kind == RUNNING && i + 1 < record->count; i += 2) {
        decoder->counters[record->values[i]] += record->values[i + 1];
        decoder->counted |= 1U << record->values[i];
    }
}

/* Begins and ends the calls and regions of the current instant. If one call ends and another begins
 * at the same time, a completed receive belongs to the first, and a send or a posted receive to the
 * second. Where a receive is posted too, the completion must follow it into the second call. */
static bool add_calls(struct decoder *decoder, int64_t now_ns)
{
    const struct sort_record *end = ARRAY_END(&decoder->instant);
    bool begins = false;
    for (const struct sort_record *record = decoder->instant.items; record < end; record++)
        begins |= record->kind == RECORD_CALL && record->values[0];
    if (decoder->step.kind == STEP_CALL &&
        !(begins ? decoder->kinds >> RECORD_POST & 1 || add_messages(decoder, RECORD_RECEIVE)
                 : add_all_messages(decoder)))
        return false;
    for (const struct sort_record *record = decoder->instant.items; record < end; record++) {
        bool added = true;
        if (record->kind == RECORD_CALL && record->values[0]) {
            added = add_device_call(decoder, 0, now_ns);
            decoder->in_call = true;
            added = added &&
                    open_step(decoder, STEP_CALL, (uint32_t)record->values[0] - 1, now_ns) &&
                    add_all_messages(decoder);
        } else if (record->kind == RECORD_CALL && decoder->in_call) {
            decoder->in_call = false;
            added = close_step(decoder, now_ns);
        } else if (record->kind == RECORD_COLLECTIVE && decoder->in_call) {
            decoder->collective = *record;
            decoder->has_collective = true;
        } else if (record->kind == RECORD_SITE &&
                   (decoder->in_call || decoder->step.kind == STEP_IO)) {
            decoder->step.site = (uint32_t)record->values[0];
        } else if (record->kind == RECORD_FILE_CALL && !decoder->in_call && !decoder->flushing) {
            added = add_file_call(decoder, record->values, now_ns);
        } else if (record->kind == RECORD_REGION) {
            added = add_region(decoder, (uint32_t)record->values[0], now_ns);
        } else if (record->kind == RECORD_DEVICE_CALL) {
            added = add_device_call(decoder, (uint32_t)record->values[0], now_ns);
        }
        if (!added)
            return false;
    }
    return true;
}

/* If the thread's state ended before `now_ns` and none followed, it has been idle since. */
static bool end_state_before(struct decoder *decoder, int64_t now_ns)
{
    if (decoder->in_gap || decoder->state_end_ns >= now_ns)
        return true;
    decoder->state = STATE_IDLE;
    decoder->in_gap = true;
    return follow_state(decoder, MAXIMUM(decoder->state_end_ns, decoder->load->end_ns));
}

static bool take_instant(struct decoder *decoder)
{
    const unsigned messages = 1 << RECORD_SEND | 1 << RECORD_POST | 1 << RECORD_RECEIVE;
    struct thread_load *load = decoder->load;
    int64_t now_ns = decoder->instant.items[0].time_ns;
    if (!load->begun) {
        thread_load_begin(load, now_ns);
        decoder->step = (struct step){.enter_ns = now_ns, .kind = RUNNING};
        decoder->state_end_ns = now_ns;
    }
    if (!end_state_before(decoder, now_ns))
        return false;
    bool first = now_ns == load->thread->begin_ns;
    load->end_ns = now_ns;
    FOR_EACH (const struct sort_record, record, &decoder->instant) {
        if (record->kind == RECORD_COUNTERS && !first) {
            add_counters(decoder, record);
        } else if (record->kind == RECORD_STATE &&
                   (record->values[1] || decoder->state_end_ns <= now_ns)) {
            decoder->state = record->values[0];
            decoder->state_end_ns = now_ns + (int64_t)record->values[1];
            decoder->in_gap = false;
        } else if (record->kind == RECORD_BURST_MODE) {
            decoder->in_burst_mode = record->values[0] && load->thread->index == 0;
        } else if (record->kind == RECORD_MPI_TIME && decoder->in_burst_mode) {
            decoder->mpi_ns = MINIMUM(decoder->mpi_ns + (int64_t)record->values[0], MAX_SPAN_NS);
        } else if (record->kind == RECORD_FLUSH && !add_flush(decoder, record->values[0], now_ns)) {
            return false;
        }
    }
    if (!add_calls(decoder, now_ns) ||
        (decoder->state_end_ns > now_ns && !follow_state(decoder, now_ns)))
        return false;
    if (!(decoder->kinds & messages))
        return true;
    if (decoder->step.kind == STEP_CALL)
        return add_all_messages(decoder);
    return open_step(decoder, STEP_CALL, 0, now_ns) && add_all_messages(decoder) &&
           close_step(decoder, now_ns) && follow_state(decoder, now_ns);
}

/* load->end_counters is read after the decoder has gone, so they are copied out of it. */
static void keep_end_counters(const struct decoder *decoder, const uint64_t *counters)
{
    decoder->load->end_counters =
        counters ? memcpy(decoder->counters, counters, sizeof decoder->step_counters) : NULL;
}

static bool finish(struct decoder *decoder)
{
    struct thread_load *load = decoder->load;
    if (!load->begun)
        return true;
    /* The thread ends with its last state, even if events follow: drop the idle step after it. */
    if (decoder->in_gap && decoder->step.kind == STEP_IDLE) {
        load->end_ns = decoder->step.enter_ns;
        keep_end_counters(decoder, decoder->step.counters);
        return true;
    }
    load->end_ns = MAXIMUM(load->end_ns, MINIMUM(decoder->state_end_ns, decoder->input->end_ns));
    if (!add_device_call(decoder, 0, load->end_ns) || !close_step(decoder, load->end_ns))
        return false;
    keep_end_counters(decoder, take_counters(decoder));
    return true;
}

bool paraver_decode(void *context, struct thread_load *load)
{
    struct decoder_input *input = context;
    struct decoder decoder = {
        .input = input,
        .load = load,
        .counters = memset(input->end_counters[load->worker], 0, sizeof *input->end_counters)};
    struct sort_reader reader;
    external_sort_open(&reader, &input->scan->sorted, input->streams[load->index], load->error);
    bool read = true;
    for (bool more = true; read && more;) {
        more = external_sort_next(&reader) && reader.record.time_ns <= input->end_ns;
        if (decoder.instant.count &&
            (!more || reader.record.time_ns != decoder.instant.items[0].time_ns)) {
            read = take_instant(&decoder);
            decoder.instant.count = decoder.kinds = 0;
        }
        if (more && read && reader.record.kind == RECORD_SAMPLE) {
            if (load->begun && decoder.step.kind == RUNNING)
                encoder_sample(&load->builder.encoder, reader.record.time_ns,
                               (uint32_t)reader.record.values[0]);
        } else if (more && read && reader.record.kind < RECORD_KERNEL) {
            decoder.kinds |= 1U << reader.record.kind;
            ARRAY_PUSH(&decoder.instant, reader.record);
            read = decoder.instant.count <= MAX_STEP_OPS / 4 ||
                   FAIL(load->error, "a thread has more than the limit of %u records at one time",
                        MAX_STEP_OPS / 4);
        }
    }
    read = external_sort_close(&reader) && read && finish(&decoder);
    load->cut = input->truncated;
    input->counters_read |= decoder.read;
    input->counters_missed |= decoder.missed;
    ARRAY_FREE(&decoder.instant);
    ARRAY_FREE(&decoder.regions);
    return read;
}
