#include "formats/otf2/decoder.h"

#include <inttypes.h>

/* What every event callback of libotf2 begins with. */
#define EVENT                                                                                      \
    OTF2_LocationRef location __attribute__((unused)), OTF2_TimeStamp ticks,                       \
        uint64_t position __attribute__((unused)), void *context,                                  \
        OTF2_AttributeList *attributes __attribute__((unused))

#define UNUSED __attribute__((unused))

void decoder_init(struct decoder *decoder, const struct layout *layout, struct thread_load *load,
                  const char *path, bool ours)
{
    *decoder = (struct decoder){.layout = layout,
                                .load = load,
                                .path = path,
                                .ours = ours,
                                .off_since_ns = NO_TIME,
                                .has_baseline = ours};
}

static OTF2_CallbackCode outcome(struct decoder *decoder, bool succeeded)
{
    decoder->failed |= !succeeded;
    return succeeded && !decoder->load->cut ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

/* Moves the thread's clock to the event. */
static inline int64_t advance(struct decoder *decoder, OTF2_TimeStamp ticks)
{
    struct thread_load *load = decoder->load;
    int64_t now_ns = layout_time_ns(decoder->layout, ticks);
    if (!load->begun)
        thread_load_begin(load, now_ns);
    if (now_ns < load->end_ns) {
        THREAD_DAMAGE(load, "%s is damaged: its timestamps go back", decoder->path);
        load->cut = true;
        return load->end_ns;
    }
    return load->end_ns = now_ns;
}

static void undefined(struct decoder *decoder, const char *what, uint32_t id)
{
    THREAD_DAMAGE(decoder->load,
                  "%s uses %s %" PRIu32 ", which is not defined; such events are left out",
                  decoder->path, what, id);
}

/* Ends a burst, or a call, for the counters. Our archives give a reading only at the end of each
 * counted burst, and it holds nothing but those bursts. */
static inline const uint64_t *take_counters(struct decoder *decoder, bool ends_burst)
{
    if (!decoder->fresh_reading) {
        decoder->has_baseline = decoder->ours;
        return NULL;
    }
    bool counted = ends_burst && decoder->has_baseline;
    for (size_t i = 0; i < decoder->load->trace->counters.count; i++) {
        if (counted)
            decoder->burst[i] = decoder->reading[i] > decoder->baseline[i]
                                    ? decoder->reading[i] - decoder->baseline[i]
                                    : 0;
        decoder->baseline[i] = decoder->reading[i];
    }
    decoder->fresh_reading = false;
    decoder->has_baseline = true;
    return counted ? decoder->burst : NULL;
}

static inline bool add_step(struct decoder *decoder, struct step step)
{
    return builder_step(&decoder->load->builder, &step, decoder->load->error);
}

static inline bool add_op(struct decoder *decoder, const struct op *op, uint64_t request)
{
    struct thread_load *load = decoder->load;
    if (!builder_op(&load->builder, op, request, load->end_ns, load->error))
        return false;
    if (decoder->call_depth || decoder->off_since_ns != NO_TIME)
        return true;
    THREAD_DAMAGE(load, "%s has MPI events outside any MPI call, whose time passes as computation",
                  decoder->path);
    return add_step(
        decoder,
        (struct step){.enter_ns = load->end_ns, .leave_ns = load->end_ns, .kind = STEP_CALL});
}

/* A flush is stamped like the event that caused it, so it may run on into the next call or burst.
 */
static bool spend_flush(struct decoder *decoder, int64_t until_ns)
{
    struct interval part = {decoder->flush.from_ns, MINIMUM(decoder->flush.to_ns, until_ns)};
    if (part.from_ns >= part.to_ns)
        return true;
    decoder->flush.from_ns = part.to_ns;
    if (!decoder->call_depth)
        return add_step(
            decoder,
            (struct step){.enter_ns = part.from_ns, .leave_ns = part.to_ns, .kind = STEP_FLUSH});
    struct op op = {.kind = OP_FLUSH,
                    .offset_ns = MAXIMUM(part.from_ns - decoder->call.enter_ns, 0),
                    .length_ns = part.to_ns - part.from_ns};
    return add_op(decoder, &op, NO_REQUEST);
}

static inline bool spend_any_flush(struct decoder *decoder, int64_t until_ns)
{
    return decoder->flush.from_ns >= decoder->flush.to_ns || spend_flush(decoder, until_ns);
}

struct extras {
    unsigned present;
    OTF2_AttributeValue values[ATTRIBUTE_COUNT];
};

static inline void read_extras(const struct decoder *decoder, OTF2_AttributeList *attributes,
                               struct extras *extras)
{
    extras->present = 0;
    for (uint32_t left = decoder->ours ? OTF2_AttributeList_GetNumberOfElements(attributes) : 0;
         left > 0; left--) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_PopAttribute(attributes, &id, &type, &value);
        uint32_t which = id_table_get(&decoder->layout->attributes, id);
        if (which != NO_ID && type == dialect_attributes[which].type) {
            extras->present |= 1U << which;
            extras->values[which] = value;
        }
    }
}

static bool has(const struct extras *extras, enum dialect_attribute which)
{
    return extras->present >> which & 1;
}

/* Gives the op the trace's communicator and a world rank, and adds it. */
static bool add_addressed(struct decoder *decoder, struct op *op, uint64_t request)
{
    const struct trace *trace = decoder->load->trace;
    int32_t self = decoder->load->thread->rank, peer = op->peer;
    uint32_t comm = op->comm;
    /* EZTrace records messages to MPI_PROC_NULL, whose value is -1 or -2. */
    if (op_needs_peer(op) && (peer == -1 || peer == -2))
        return true;
    op->comm = id_table_get(&decoder->layout->comms, comm);
    if (op->comm == NO_ID) {
        undefined(decoder, "communicator", comm);
        return true;
    }
    bool global = decoder->layout->global_peers[op->comm] && peer >= 0 && !op_has_sources(op);
    if (global ? (size_t)peer >= trace->ranks.count
               : !comm_peer_to_world(&trace->comms, self, op)) {
        undefined(decoder, "peer", (uint32_t)peer);
        return true;
    }
    return add_op(decoder, op, request);
}

/* An op that has no standard record, or that its standard record describes only roughly. */
static bool add_extra_op(struct decoder *decoder, const struct extras *extras, uint64_t request)
{
    uint32_t code = extras->values[ATTRIBUTE_OP].uint32;
    struct op op = {.kind = (uint8_t)code,
                    .mode = (uint8_t)(code >> 8) & (uint8_t)~MODE_OPEN,
                    .collective = (uint8_t)(code >> 16)};
    op.bytes = has(extras, ATTRIBUTE_BYTES) ? extras->values[ATTRIBUTE_BYTES].uint64 : 0;
    op.tag = has(extras, ATTRIBUTE_DETAIL) ? extras->values[ATTRIBUTE_DETAIL].int64 : 0;
    if (op.kind >= OP_KIND_COUNT || op.collective >= COLLECTIVE_COUNT || op.kind == OP_FLUSH ||
        (op.kind == OP_POLLS && MAXIMUM(op.bytes, op.received_bytes) > (uint64_t)MAX_SPAN_NS)) {
        undefined(decoder, "operation", code);
        return true;
    }
    if (!op_has_comm(&op))
        return add_op(decoder, &op, request);
    op.comm =
        has(extras, ATTRIBUTE_COMM) ? extras->values[ATTRIBUTE_COMM].commRef : OTF2_UNDEFINED_COMM;
    op.peer = has(extras, ATTRIBUTE_PEER) ? extras->values[ATTRIBUTE_PEER].int32 : PEER_NONE;
    if (op_has_sources(&op)) {
        uint32_t group = has(extras, ATTRIBUTE_SOURCES) ? extras->values[ATTRIBUTE_SOURCES].groupRef
                                                        : OTF2_UNDEFINED_GROUP;
        op.peer = (int32_t)id_table_get(&decoder->layout->groups, group);
        if (op.peer < 0) {
            undefined(decoder, "group", group);
            return true;
        }
    }
    return add_addressed(decoder, &op, request);
}

static inline bool add_carried_op(struct decoder *decoder, OTF2_AttributeList *attributes)
{
    struct extras extras;
    read_extras(decoder, attributes, &extras);
    return !has(&extras, ATTRIBUTE_OP) || add_extra_op(decoder, &extras, NO_REQUEST);
}

__attribute__((always_inline)) static inline OTF2_CallbackCode
on_standard_op(struct decoder *decoder, OTF2_TimeStamp ticks, OTF2_AttributeList *attributes,
               struct op op, uint64_t request)
{
    advance(decoder, ticks);
    struct extras extras;
    read_extras(decoder, attributes, &extras);
    if (has(&extras, ATTRIBUTE_OP))
        return outcome(decoder, add_extra_op(decoder, &extras, request));
    bool addressed = op_has_comm(&op);
    if (has(&extras, ATTRIBUTE_MODE))
        op.mode = extras.values[ATTRIBUTE_MODE].uint8;
    else if (op.kind == OP_SEND && decoder->call_depth)
        op.mode = decoder->load->trace->routines.items[decoder->call.routine].send_mode;
    if (!addressed)
        return outcome(decoder, add_op(decoder, &op, request));
    op.mode &= (uint8_t)~MODE_OPEN;
    return outcome(decoder, add_addressed(decoder, &op, request));
}

static bool close_call(struct decoder *decoder, int64_t now_ns)
{
    if (!spend_any_flush(decoder, now_ns))
        return false;
    decoder->call_depth = 0;
    decoder->call.leave_ns = now_ns;
    take_counters(decoder, false);
    return builder_step(&decoder->load->builder, &decoder->call, decoder->load->error);
}

static bool add_marker(struct decoder *decoder, enum step_kind kind, uint32_t routine,
                       int64_t now_ns)
{
    /* Inside a call, or with measurement off, a region is the runtime's business. */
    if (decoder->call_depth || decoder->off_since_ns != NO_TIME)
        return true;
    if (kind == STEP_ENTER && ++decoder->region_depth > MAX_NESTING)
        return FAIL(decoder->load->error, "%s nests regions deeper than the limit of %u",
                    decoder->path, MAX_NESTING);
    decoder->region_depth -= kind == STEP_LEAVE && decoder->region_depth;
    return spend_any_flush(decoder, now_ns) &&
           add_step(decoder, (struct step){.enter_ns = now_ns,
                                           .leave_ns = now_ns,
                                           .kind = kind,
                                           .routine = routine,
                                           .counters = take_counters(decoder, true)});
}

static inline const struct region_meaning *find_region(struct decoder *decoder,
                                                       OTF2_RegionRef region)
{
    uint32_t index = id_table_get(&decoder->layout->regions, region);
    if (index != NO_ID)
        return &decoder->layout->meanings.items[index];
    undefined(decoder, "region", region);
    return NULL;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    const struct region_meaning *meaning = find_region(decoder, region);
    if (!meaning || decoder->off_since_ns != NO_TIME)
        return outcome(decoder, true);
    if (meaning->kind == STEP_ENTER)
        return outcome(decoder, add_marker(decoder, STEP_ENTER, meaning->routine, now_ns));
    if (decoder->call_depth) {
        decoder->call_depth++;
        return outcome(decoder, true);
    }
    bool flushed = spend_any_flush(decoder, now_ns);
    struct extras extras;
    read_extras(decoder, attributes, &extras);
    uint32_t site =
        has(&extras, ATTRIBUTE_SITE)
            ? id_table_get(&decoder->layout->sites, extras.values[ATTRIBUTE_SITE].stringRef)
            : 0;
    decoder->call = (struct step){.enter_ns = now_ns,
                                  .kind = meaning->kind,
                                  .routine = meaning->routine,
                                  .site = site == NO_ID ? 0 : site,
                                  .counters = take_counters(decoder, true)};
    decoder->call_depth = 1;
    return outcome(decoder, flushed);
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    const struct region_meaning *meaning = find_region(decoder, region);
    if (meaning && meaning->kind == STEP_ENTER)
        return outcome(decoder, add_marker(decoder, STEP_LEAVE, meaning->routine, now_ns));
    if (meaning && decoder->call_depth == 1)
        return outcome(decoder, add_carried_op(decoder, attributes) && close_call(decoder, now_ns));
    decoder->call_depth -= meaning && decoder->call_depth;
    return outcome(decoder, true);
}

static struct op message(enum op_kind kind, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                         uint64_t bytes)
{
    return (struct op){.kind = (uint8_t)kind,
                       .peer = (int32_t)peer,
                       .comm = comm,
                       .tag = (int32_t)tag,
                       .bytes = bytes};
}

static OTF2_CallbackCode on_send(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                 uint64_t bytes)
{
    return on_standard_op(context, ticks, attributes, message(OP_SEND, peer, comm, tag, bytes),
                          NO_REQUEST);
}

static OTF2_CallbackCode on_recv(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                 uint64_t bytes)
{
    return on_standard_op(context, ticks, attributes, message(OP_RECV, peer, comm, tag, bytes),
                          NO_REQUEST);
}

static OTF2_CallbackCode on_isend(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                  uint64_t bytes, uint64_t request)
{
    return on_standard_op(context, ticks, attributes, message(OP_SEND, peer, comm, tag, bytes),
                          request);
}

static OTF2_CallbackCode on_irecv_done(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                       uint64_t bytes, uint64_t request)
{
    return on_standard_op(context, ticks, attributes, message(OP_RECV_DONE, peer, comm, tag, bytes),
                          request);
}

static OTF2_CallbackCode on_irecv(EVENT, uint64_t request)
{
    return on_standard_op(context, ticks, attributes,
                          (struct op){.kind = OP_RECV, .mode = MODE_OPEN}, request);
}

static OTF2_CallbackCode on_isend_done(EVENT, uint64_t request)
{
    return on_standard_op(context, ticks, attributes, (struct op){.kind = OP_SEND_DONE}, request);
}

static OTF2_CallbackCode on_cancelled(EVENT, uint64_t request)
{
    return on_standard_op(context, ticks, attributes, (struct op){.kind = OP_CANCELLED}, request);
}

static struct op collective(enum op_kind kind, OTF2_CollectiveOp which, OTF2_CommRef comm,
                            uint32_t root, uint64_t sent, uint64_t received)
{
    bool releases = which == OTF2_COLLECTIVE_OP_DEALLOCATE ||
                    which == OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE;
    if (which > OTF2_COLLECTIVE_OP_DESTROY_HANDLE)
        which = releases ? COLLECTIVE_DESTROY : COLLECTIVE_CREATE;
    return (struct op){.kind = (uint8_t)kind,
                       .collective = which,
                       .comm = comm,
                       .peer = (int32_t)root,
                       .bytes = sent,
                       .received_bytes = received};
}

static OTF2_CallbackCode on_collective(EVENT, OTF2_CollectiveOp which, OTF2_CommRef comm,
                                       uint32_t root, uint64_t sent, uint64_t received)
{
    return on_standard_op(context, ticks, attributes,
                          collective(OP_COLLECTIVE, which, comm, root, sent, received), NO_REQUEST);
}

static OTF2_CallbackCode on_icollective(EVENT, uint64_t request)
{
    return on_standard_op(context, ticks, attributes,
                          (struct op){.kind = OP_COLLECTIVE, .mode = MODE_OPEN}, request);
}

static OTF2_CallbackCode on_icollective_done(EVENT, OTF2_CollectiveOp which, OTF2_CommRef comm,
                                             uint32_t root, uint64_t sent, uint64_t received,
                                             uint64_t request)
{
    return on_standard_op(context, ticks, attributes,
                          collective(OP_COLLECTIVE_DONE, which, comm, root, sent, received),
                          request);
}

/* GPU copies and POSIX I/O use these records too, but outside MPI calls. */
static OTF2_CallbackCode on_access(struct decoder *decoder, OTF2_TimeStamp ticks,
                                   uint32_t meeting_comm, uint64_t bytes)
{
    advance(decoder, ticks);
    struct op op = {.kind = OP_TRANSFER, .bytes = bytes};
    if (meeting_comm != NO_ID)
        op = (struct op){.kind = OP_COLLECTIVE,
                         .collective = COLLECTIVE_SYNC,
                         .comm = meeting_comm,
                         .peer = PEER_NONE,
                         .bytes = bytes};
    return outcome(decoder, !decoder->call_depth || add_op(decoder, &op, NO_REQUEST));
}

static OTF2_CallbackCode on_window_collective(EVENT, OTF2_CollectiveOp which UNUSED,
                                              OTF2_RmaSyncLevel level UNUSED, OTF2_RmaWinRef window,
                                              uint32_t root UNUSED, uint64_t sent UNUSED,
                                              uint64_t received UNUSED)
{
    struct decoder *decoder = context;
    return on_access(decoder, ticks, id_table_get(&decoder->layout->windows, window), 0);
}

static OTF2_CallbackCode on_put_or_get(EVENT, OTF2_RmaWinRef window UNUSED, uint32_t target UNUSED,
                                       uint64_t bytes, uint64_t id UNUSED)
{
    return on_access(context, ticks, NO_ID, bytes);
}

static OTF2_CallbackCode on_file_access(EVENT, OTF2_IoHandleRef file,
                                        OTF2_IoOperationMode mode UNUSED,
                                        OTF2_IoOperationFlag flags, uint64_t bytes,
                                        uint64_t id UNUSED)
{
    struct decoder *decoder = context;
    bool meets = flags == OTF2_IO_OPERATION_FLAG_COLLECTIVE;
    return on_access(decoder, ticks, meets ? id_table_get(&decoder->layout->files, file) : NO_ID,
                     bytes);
}

static OTF2_CallbackCode on_carrier(EVENT, OTF2_ParameterRef parameter UNUSED,
                                    uint64_t value UNUSED)
{
    advance(context, ticks);
    return outcome(context, add_carried_op(context, attributes));
}

static OTF2_CallbackCode on_flush(EVENT, OTF2_TimeStamp stop)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks), stop_ns = layout_time_ns(decoder->layout, stop);
    if (decoder->off_since_ns != NO_TIME)
        return outcome(decoder, true);
    if (decoder->ours && !decoder->call_depth)
        return outcome(decoder,
                       add_step(decoder, (struct step){.enter_ns = now_ns,
                                                       .leave_ns = stop_ns,
                                                       .kind = STEP_FLUSH,
                                                       .counters = take_counters(decoder, true)}));
    bool spent = spend_any_flush(decoder, now_ns);
    decoder->flush = (struct interval){now_ns, MINIMUM(stop_ns, now_ns + MAX_SPAN_NS)};
    return outcome(decoder, spent);
}

static bool close_gap(struct decoder *decoder, int64_t now_ns)
{
    struct step gap = {.enter_ns = decoder->off_since_ns,
                       .leave_ns = now_ns,
                       .kind = STEP_OFF,
                       .counters = decoder->call.counters};
    decoder->off_since_ns = NO_TIME;
    decoder->flush.to_ns = decoder->flush.from_ns;
    return add_step(decoder, gap);
}

static OTF2_CallbackCode on_switch(EVENT, OTF2_MeasurementMode mode)
{
    struct decoder *decoder = context;
    int64_t now_ns = advance(decoder, ticks);
    bool is_off = decoder->off_since_ns != NO_TIME;
    if (mode == OTF2_MEASUREMENT_ON)
        return outcome(decoder, !is_off || (add_carried_op(decoder, attributes) &&
                                            close_gap(decoder, now_ns)));
    if (is_off)
        return outcome(decoder, true);
    bool closed =
        decoder->call_depth ? close_call(decoder, now_ns) : spend_any_flush(decoder, now_ns);
    decoder->call.counters = take_counters(decoder, true);
    decoder->off_since_ns = now_ns;
    return outcome(decoder, closed);
}

static OTF2_CallbackCode on_metric(EVENT, OTF2_MetricRef metric, uint8_t count,
                                   const OTF2_Type *types UNUSED, const OTF2_MetricValue *values)
{
    struct decoder *decoder = context;
    advance(decoder, ticks);
    uint32_t index = id_table_get(&decoder->layout->counter_sets, metric);
    if (index == NO_ID)
        return outcome(decoder, true);
    const struct counter_set *set = &decoder->layout->sets.items[index];
    for (unsigned i = 0; i < MINIMUM(count, set->size); i++) {
        if (set->counter_of_member[i] < MAX_COUNTERS) {
            decoder->reading[set->counter_of_member[i]] = values[i].unsigned_int;
            decoder->fresh_reading = true;
        }
    }
    return outcome(decoder, true);
}

/* These only mark how long the thread lived. */
static OTF2_CallbackCode on_sign_of_life(struct decoder *decoder, OTF2_TimeStamp ticks)
{
    advance(decoder, ticks);
    return outcome(decoder, true);
}

static OTF2_CallbackCode on_program_begin(EVENT, OTF2_StringRef name UNUSED, uint32_t count UNUSED,
                                          const OTF2_StringRef *arguments UNUSED)
{
    return on_sign_of_life(context, ticks);
}

static OTF2_CallbackCode on_program_end(EVENT, int64_t status UNUSED)
{
    return on_sign_of_life(context, ticks);
}

static OTF2_CallbackCode on_thread(EVENT, OTF2_CommRef contingent UNUSED, uint64_t sequence UNUSED)
{
    return on_sign_of_life(context, ticks);
}

static OTF2_CallbackCode on_team(EVENT, OTF2_CommRef team UNUSED)
{
    return on_sign_of_life(context, ticks);
}

OTF2_EvtReaderCallbacks *decoder_callbacks(void)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    if (!callbacks)
        return NULL;
#define ON(record, function) OTF2_EvtReaderCallbacks_Set##record##Callback(callbacks, function)
    ON(Enter, on_enter);
    ON(Leave, on_leave);
    ON(MpiSend, on_send);
    ON(MpiRecv, on_recv);
    ON(MpiIsend, on_isend);
    ON(MpiIsendComplete, on_isend_done);
    ON(MpiIrecvRequest, on_irecv);
    ON(MpiIrecv, on_irecv_done);
    ON(MpiRequestCancelled, on_cancelled);
    ON(MpiCollectiveEnd, on_collective);
    ON(NonBlockingCollectiveRequest, on_icollective);
    ON(NonBlockingCollectiveComplete, on_icollective_done);
    ON(RmaCollectiveEnd, on_window_collective);
    ON(RmaPut, on_put_or_get);
    ON(RmaGet, on_put_or_get);
    ON(IoOperationBegin, on_file_access);
    ON(ParameterUnsignedInt, on_carrier);
    ON(BufferFlush, on_flush);
    ON(MeasurementOnOff, on_switch);
    ON(Metric, on_metric);
    ON(ProgramBegin, on_program_begin);
    ON(ProgramEnd, on_program_end);
    ON(ThreadBegin, on_thread);
    ON(ThreadEnd, on_thread);
    ON(ThreadTeamBegin, on_team);
    ON(ThreadTeamEnd, on_team);
#undef ON
    return callbacks;
}

bool decoder_finish(struct decoder *decoder)
{
    struct thread_load *load = decoder->load;
    if (!load->begun)
        return true;
    if (decoder->off_since_ns != NO_TIME)
        return close_gap(decoder, load->end_ns);
    if (decoder->call_depth)
        return close_call(decoder, load->end_ns);
    load->end_counters = take_counters(decoder, true);
    return spend_any_flush(decoder, load->end_ns);
}
