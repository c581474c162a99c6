/* Turns the sorted records of a thread into steps. Each record is a whole interval, and the steps
 * must nest: calls lie within ranges, and nothing lies within a call. */
#include "formats/nsight/run.h"

#include "common/text.h"
#include "formats/model/own_code.h"

struct open_range {
    int64_t end_ns;
    uint32_t routine;
    bool is_loose;
};

struct request {
    struct op op; /* that posts it */
    bool is_active, is_persistent;
};

struct decoder {
    struct nsight_run *run;
    struct thread_load *load;
    ARRAY(struct sort_record) instant; /* the records that begin at the current time */
    ARRAY(struct open_range) ranges;
    struct interval call; /* the last one */
    bool call_is_mpi;
    struct map request_of_handle; /* to index in `requests` + 1 */
    ARRAY(struct request) requests;
    struct sort_reader samples;
    bool has_sample; /* samples.record is yet to be taken */
};

static int64_t end_of(const struct sort_record *record)
{
    return record->time_ns + (int64_t)record->values[VALUE_LENGTH];
}

static bool is_range(const struct sort_record *record)
{
    return record->kind == HOST_RANGE || record->kind == HOST_LOOSE_RANGE;
}

static bool is_mpi(const struct sort_record *record)
{
    return !is_range(record) && record->kind != HOST_DEVICE_CALL;
}

/* Takes the samples before that time. `call` is the routine of the runtime that the thread is in,
 * or NO_ID. It ends their paths, since the driver's frames often cannot be unwound. */
static void take_samples(struct decoder *decoder, int64_t before_ns, uint32_t call)
{
    struct trace *trace = decoder->run->trace;
    const struct sort_record *sample = &decoder->samples.record;
    for (; decoder->has_sample && sample->time_ns < before_ns;
         decoder->has_sample = external_sort_next(&decoder->samples)) {
        uint32_t site = (uint32_t)sample->values[0];
        if (call != NO_ID) {
            while (site && function_is_foreign(&trace->tree, site_function(&trace->tree, site)))
                site = trace->tree.sites.items[site].parent;
            struct frame_source source = {.function = names_text(&trace->routine_names, call)};
            site =
                call_tree_add_site(&trace->tree, site, call_tree_add_source(&trace->tree, &source));
        }
        encoder_sample(&decoder->load->builder.encoder, sample->time_ns, site);
    }
}

static bool add_step(struct decoder *decoder, uint32_t kind, uint32_t routine, int64_t enter_ns,
                     int64_t leave_ns)
{
    struct step step = {enter_ns, leave_ns, routine, .kind = kind};
    take_samples(decoder, enter_ns, NO_ID);
    return builder_step(&decoder->load->builder, &step, decoder->load->error);
}

/* A range that ends within a call ends after it, as steps never go back in time. */
static bool leave_ranges(struct decoder *decoder, int64_t now_ns)
{
    while (decoder->ranges.count && ARRAY_LAST(&decoder->ranges)->end_ns <= now_ns) {
        const struct open_range *range = &decoder->ranges.items[--decoder->ranges.count];
        if (!add_step(decoder, STEP_LEAVE, range->routine, range->end_ns, range->end_ns))
            return false;
    }
    return true;
}

static void shorten(const struct decoder *decoder, struct open_range *range, int64_t end_ns)
{
    if (!decoder->run->shortened_ranges++)
        decoder->run->first_shortened = range->routine;
    range->end_ns = end_ns;
}

/* Of two ranges that cross, one is shortened: a loose one before one that was pushed, and otherwise
 * the later. */
static bool enter_range(struct decoder *decoder, const struct sort_record *record)
{
    struct open_range range = {end_of(record), (uint32_t)record->values[VALUE_ROUTINE],
                               record->kind == HOST_LOOSE_RANGE};
    if (record->time_ns < decoder->call.to_ns && range.end_ns <= decoder->call.to_ns)
        return true;
    while (decoder->ranges.count && ARRAY_LAST(&decoder->ranges)->end_ns < range.end_ns) {
        struct open_range *outer = ARRAY_LAST(&decoder->ranges);
        if (outer->is_loose && !range.is_loose)
            shorten(decoder, outer, record->time_ns);
        else
            shorten(decoder, &range, outer->end_ns);
        if (!leave_ranges(decoder, record->time_ns))
            return false;
    }
    if (decoder->ranges.count + 1 >= MAX_NESTING)
        return FAIL(decoder->load->error, "it nests ranges deeper than the limit of %u",
                    MAX_NESTING);
    ARRAY_PUSH(&decoder->ranges, range);
    return add_step(decoder, STEP_ENTER, range.routine, record->time_ns, record->time_ns);
}

/* The runtime calls the driver, and MPI may call either. What such an inner call launches belongs
 * to the outer call of the runtime. */
static bool add_device_call(struct decoder *decoder, const struct sort_record *record)
{
    uint32_t routine = (uint32_t)record->values[VALUE_ROUTINE];
    bool is_inner = record->time_ns < decoder->call.to_ns;
    if (!launch_add(decoder->run, decoder->load->thread, record->values[VALUE_CORRELATION],
                    is_inner && !decoder->call_is_mpi ? decoder->call.from_ns : record->time_ns,
                    decoder->load->error))
        return false;
    if (is_inner)
        return true;
    decoder->call = (struct interval){record->time_ns, end_of(record)};
    decoder->call_is_mpi = false;
    if (!add_step(decoder, STEP_ENTER, routine, record->time_ns, record->time_ns))
        return false;
    take_samples(decoder, end_of(record), routine);
    return add_step(decoder, STEP_LEAVE, routine, end_of(record), end_of(record));
}

/* The export has the size of one buffer. The model wants the bytes summed over all peers. */
static void sum_over_peers(struct op *op, uint64_t members)
{
    bool to_all = op->collective == COLLECTIVE_ALLGATHER || op->collective == COLLECTIVE_ALLTOALL;
    if (collective_counts_every_peer(op->collective))
        op->received_bytes = op->bytes;
    if (to_all || collective_counts_every_peer(op->collective))
        op->bytes = MINIMUM(op->bytes, (uint64_t)MAX_SORT_VALUE / members) * members;
}

static struct op op_of(const struct trace *trace, const struct sort_record *record)
{
    const uint64_t *values = record->values;
    const struct routine *routine = &trace->routines.items[values[VALUE_ROUTINE]];
    struct op op = {.kind = record->kind == HOST_SEND      ? OP_SEND
                            : record->kind == HOST_RECEIVE ? OP_RECV
                                                           : OP_COLLECTIVE,
                    .mode = record->kind == HOST_SEND ? routine->send_mode : 0,
                    .collective = routine->collective,
                    .comm = (uint32_t)(values[VALUE_ENVELOPE] >> PEER_BITS),
                    .peer = (int32_t)(values[VALUE_ENVELOPE] % (1U << PEER_BITS)) - 1,
                    .bytes = values[VALUE_BYTES],
                    .received_bytes = values[VALUE_DETAIL]};
    if (op.kind == OP_COLLECTIVE)
        sum_over_peers(&op, MAXIMUM(comm_size(&trace->comms, op.comm), 1));
    return op;
}

static bool add_op(const struct decoder *decoder, const struct op *op, uint64_t request)
{
    return builder_op(&decoder->load->builder, op, request, decoder->call.from_ns,
                      decoder->load->error);
}

static bool post(struct decoder *decoder, const struct sort_record *record)
{
    const struct trace *trace = decoder->run->trace;
    uint64_t routine = record->values[VALUE_ROUTINE], handle = record->values[VALUE_REQUEST];
    struct op op = op_of(trace, record);
    bool persists = text_ends(names_text(&trace->routine_names, routine), "_init");
    if (!persists && !trace->routines.items[routine].immediate)
        return add_op(decoder, &op, NO_REQUEST);
    struct map_entry *entry = map_place(&decoder->request_of_handle, handle, 0);
    if (!entry->value)
        map_fill(&decoder->request_of_handle, entry, decoder->requests.count + 1);
    ARRAY_EXTEND(&decoder->requests, entry->value);
    decoder->requests.items[entry->value - 1] = (struct request){op, !persists, persists};
    return persists || add_op(decoder, &op, handle);
}

/* A test is passed over, as the export does not say whether it succeeded. */
static bool start_or_complete(const struct decoder *decoder, const struct sort_record *record)
{
    uint64_t handle = record->values[VALUE_REQUEST],
             place = map_get(&decoder->request_of_handle, handle, 0);
    const struct routine *routine =
        &decoder->run->trace->routines.items[record->values[VALUE_ROUTINE]];
    struct request *request = place ? &decoder->requests.items[place - 1] : NULL;
    if (!request || routine->role == ROLE_POLL ||
        !(routine->immediate ? request->is_persistent : request->is_active))
        return true;
    struct op op = request->op;
    request->is_active = routine->immediate;
    if (!routine->immediate && op.kind == OP_SEND)
        op = (struct op){.kind = OP_SEND_DONE};
    else if (!routine->immediate)
        op.kind = op.kind == OP_RECV ? OP_RECV_DONE : OP_COLLECTIVE_DONE;
    return add_op(decoder, &op, handle);
}

/* The records of one call, which has a row for each message or request. */
static bool add_mpi_call(struct decoder *decoder, const struct sort_record *first,
                         const struct sort_record *end)
{
    const struct nsight_run *run = decoder->run;
    decoder->call = (struct interval){first->time_ns, decoder->call.to_ns};
    decoder->call_is_mpi = true;
    bool added = true;
    for (const struct sort_record *record = first; added && record < end; record++) {
        decoder->call.to_ns = MAXIMUM(decoder->call.to_ns, end_of(record));
        if (record->kind == HOST_REQUEST)
            added = start_or_complete(decoder, record);
        else if (record->kind != HOST_MPI &&
                 !(record->kind == HOST_COLLECTIVE ? run->no_collectives : run->no_messages))
            added = post(decoder, record);
    }
    return added && add_step(decoder, STEP_CALL, (uint32_t)first->values[VALUE_ROUTINE],
                             first->time_ns, decoder->call.to_ns);
}

/* Ranges, MPI calls, and calls of the runtime. The longest is the outermost, but MPI's rows keep
 * their order, for which `count` is borrowed. */
static int outermost_first(const void *left, const void *right)
{
    const struct sort_record *a = left, *b = right;
    int level = is_mpi(a) + 2 * (a->kind == HOST_DEVICE_CALL),
        other = is_mpi(b) + 2 * (b->kind == HOST_DEVICE_CALL);
    return level != other                         ? COMPARE(level, other)
           : !is_mpi(a) && end_of(a) != end_of(b) ? COMPARE(end_of(b), end_of(a))
                                                  : COMPARE(a->count, b->count);
}

static bool take_instant(struct decoder *decoder)
{
    ARRAY_SORT(&decoder->instant, outermost_first);
    const struct sort_record *end = ARRAY_END(&decoder->instant);
    bool added = true;
    for (const struct sort_record *record = decoder->instant.items, *next; added && record < end;
         record = next) {
        next = record + 1;
        while (is_mpi(record) && next < end && is_mpi(next) &&
               next->values[VALUE_ROUTINE] == record->values[VALUE_ROUTINE])
            next++;
        added = leave_ranges(decoder, record->time_ns) &&
                (is_range(record) ? enter_range(decoder, record)
                 : is_mpi(record) ? add_mpi_call(decoder, record, next)
                                  : add_device_call(decoder, record));
    }
    decoder->instant.count = 0;
    return added;
}

bool nsight_read_thread(void *run, struct thread_load *load)
{
    struct decoder decoder = {.run = run, .load = load};
    struct interval life = decoder.run->lives.items[load->index];
    thread_load_begin(load, life.from_ns);
    load->end_ns = life.to_ns;
    struct sort_reader reader;
    external_sort_open(&reader, &decoder.run->host, load->index, load->error);
    external_sort_open(&decoder.samples, &decoder.run->samples, load->index, load->error);
    decoder.has_sample = external_sort_next(&decoder.samples);
    bool read = true;
    while (read && external_sort_next(&reader)) {
        if (decoder.instant.count && reader.record.time_ns != decoder.instant.items[0].time_ns)
            read = take_instant(&decoder);
        reader.record.count = (uint32_t)decoder.instant.count;
        ARRAY_PUSH(&decoder.instant, reader.record);
        if (decoder.instant.count > MAX_STEP_OPS / 4)
            read = FAIL(load->error, "a thread has more than the limit of %u events at one time",
                        MAX_STEP_OPS / 4);
    }
    read = external_sort_close(&reader) && read && take_instant(&decoder) &&
           leave_ranges(&decoder, INT64_MAX);
    if (read)
        take_samples(&decoder, life.to_ns, NO_ID);
    read = external_sort_close(&decoder.samples) && read;
    ARRAY_FREE(&decoder.instant);
    ARRAY_FREE(&decoder.ranges);
    ARRAY_FREE(&decoder.requests);
    map_free(&decoder.request_of_handle);
    return read;
}
