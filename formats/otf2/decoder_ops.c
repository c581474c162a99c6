/* Turns OTF2's records of messages, collectives, one-sided and file access into ops. */
#include "formats/otf2/decoder_internal.h"

/* Adds an op, after translating its communicator to the trace's id and its peer to a world rank. */
static bool add_addressed(struct decoder *decoder, struct op *op, uint64_t request)
{
    const struct trace *trace = decoder->load->trace;
    int32_t self = decoder->load->thread->rank, peer = op->peer;
    uint32_t comm = GLOBAL(COMM, op->comm);
    /* Leave out messages to MPI_PROC_NULL (-1 or -2, by library), which EZTrace records. */
    if (op_needs_peer(op) && (peer == -1 || peer == -2))
        return true;
    op->comm = id_table_get(&decoder->definitions->comms, comm);
    if (op->comm == NO_ID)
        return skip_undefined(decoder, "communicator", comm);
    bool global = decoder->definitions->global_peers[op->comm] && peer >= 0 && !op_has_sources(op);
    if (global ? (size_t)peer >= trace->ranks.count : !comm_peer_to_world(&trace->comms, self, op))
        return skip_undefined(decoder, "peer", (uint32_t)peer);
    return add_op(decoder, op, request);
}

/* Records of a call that lies within another tell of the same bytes again. */
static bool add_file_op(struct decoder *decoder, struct op op)
{
    uint32_t handle = GLOBAL(IO_HANDLE, op.file);
    if (decoder->call_depth != 1 || decoder->waits)
        return true;
    op.file = id_table_get(&decoder->definitions->files, handle);
    return op.file == NO_ID || op.access >= FILE_ACCESSES ? skip_undefined(decoder, "file", handle)
                                                          : add_op(decoder, &op, NO_REQUEST);
}

/* Adds the op that the attributes describe. If they are on a standard record, they replace it. */
static bool add_extension_op(struct decoder *decoder, const struct extension_values *extensions,
                             uint64_t request)
{
    uint32_t code = extensions->values[ATTRIBUTE_OP].uint32;
    struct op op = {.kind = (uint8_t)code,
                    .mode = (uint8_t)(code >> 8) & (uint8_t)~MODE_OPEN,
                    .collective = (uint8_t)(code >> 16)};
    op.bytes = has(extensions, ATTRIBUTE_BYTES) ? extensions->values[ATTRIBUTE_BYTES].uint64 : 0;
    op.tag = has(extensions, ATTRIBUTE_DETAIL) ? extensions->values[ATTRIBUTE_DETAIL].int64 : 0;
    if (op.kind >= OP_KIND_COUNT || op.collective >= COLLECTIVE_COUNT || op.kind == OP_FLUSH ||
        (op.kind == OP_POLLS && MAXIMUM(op.bytes, op.received_bytes) > (uint64_t)MAX_SPAN_NS))
        return skip_undefined(decoder, "operation", code);
    if (op.kind == OP_FILE) {
        op.file = has(extensions, ATTRIBUTE_FILE) ? extensions->values[ATTRIBUTE_FILE].ioHandleRef
                                                  : OTF2_UNDEFINED_IO_HANDLE;
        return add_file_op(decoder, op);
    }
    if (!op_has_comm(&op))
        return add_op(decoder, &op, request);
    op.comm = has(extensions, ATTRIBUTE_COMM) ? extensions->values[ATTRIBUTE_COMM].commRef
                                              : OTF2_UNDEFINED_COMM;
    op.peer =
        has(extensions, ATTRIBUTE_PEER) ? extensions->values[ATTRIBUTE_PEER].int32 : PEER_NONE;
    if (op_has_sources(&op)) {
        uint32_t group = has(extensions, ATTRIBUTE_SOURCES)
                             ? GLOBAL(GROUP, extensions->values[ATTRIBUTE_SOURCES].groupRef)
                             : OTF2_UNDEFINED_GROUP;
        op.peer = (int32_t)id_table_get(&decoder->definitions->groups, group);
        if (op.peer < 0)
            return skip_undefined(decoder, "group", group);
    }
    return add_addressed(decoder, &op, request);
}

bool add_carried_op(struct decoder *decoder, OTF2_AttributeList *attributes)
{
    struct extension_values extensions;
    read_extensions(decoder, attributes, &extensions);
    return !has(&extensions, ATTRIBUTE_OP) || add_extension_op(decoder, &extensions, NO_REQUEST);
}

__attribute__((always_inline)) static inline OTF2_CallbackCode
on_standard_op(struct decoder *decoder, OTF2_TimeStamp ticks, OTF2_AttributeList *attributes,
               struct op op, uint64_t request)
{
    advance(decoder, ticks);
    struct extension_values extensions;
    read_extensions(decoder, attributes, &extensions);
    if (has(&extensions, ATTRIBUTE_OP))
        return outcome(decoder, add_extension_op(decoder, &extensions, request));
    bool addressed = op_has_comm(&op);
    if (has(&extensions, ATTRIBUTE_MODE))
        op.mode = extensions.values[ATTRIBUTE_MODE].uint8;
    else if (op.kind == OP_SEND && decoder->call_depth)
        op.mode = decoder->load->trace->routines.items[decoder->call.routine].send_mode;
    if (!addressed)
        return outcome(decoder, add_op(decoder, &op, request));
    op.mode &= (uint8_t)~MODE_OPEN;
    return outcome(decoder, add_addressed(decoder, &op, request));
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

/* One-sided or file access: a collective on `collective_comm`, or a plain transfer if that is
 * NO_ID. Outside MPI calls these records are GPU copies, and are ignored. */
static OTF2_CallbackCode on_access(struct decoder *decoder, OTF2_TimeStamp ticks,
                                   uint32_t collective_comm, uint64_t bytes)
{
    advance(decoder, ticks);
    struct op op = {.kind = OP_TRANSFER, .bytes = bytes};
    if (collective_comm != NO_ID)
        op = (struct op){.kind = OP_COLLECTIVE,
                         .collective = COLLECTIVE_SYNC,
                         .comm = collective_comm,
                         .peer = PEER_NONE,
                         .bytes = bytes};
    return outcome(decoder, !decoder->call_depth || decoder->call.kind == STEP_IO ||
                                add_op(decoder, &op, NO_REQUEST));
}

static OTF2_CallbackCode on_window_collective(EVENT, OTF2_CollectiveOp which UNUSED,
                                              OTF2_RmaSyncLevel level UNUSED, OTF2_RmaWinRef window,
                                              uint32_t root UNUSED, uint64_t sent UNUSED,
                                              uint64_t received UNUSED)
{
    struct decoder *decoder = context;
    return on_access(decoder, ticks,
                     id_table_get(&decoder->definitions->windows, GLOBAL(RMA_WIN, window)), 0);
}

static OTF2_CallbackCode on_put_or_get(EVENT, OTF2_RmaWinRef window UNUSED, uint32_t target UNUSED,
                                       uint64_t bytes, uint64_t id UNUSED)
{
    return on_access(context, ticks, NO_ID, bytes);
}

/* A blocking access counts with the bytes that it really moved, which the next record gives. Any
 * other counts here, as it ends in another call. */
static OTF2_CallbackCode on_file_access(EVENT, OTF2_IoHandleRef handle, OTF2_IoOperationMode mode,
                                        OTF2_IoOperationFlag flags, uint64_t bytes,
                                        uint64_t id UNUSED)
{
    struct decoder *decoder = context;
    advance(decoder, ticks);
    if (decoder->call_depth != 1)
        return outcome(decoder, true);
    struct op op = file_op(handle,
                           mode == OTF2_IO_OPERATION_MODE_READ    ? FILE_READ
                           : mode == OTF2_IO_OPERATION_MODE_WRITE ? FILE_WRITE
                                                                  : FILE_OTHER,
                           bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes);
    if (!(flags & OTF2_IO_OPERATION_FLAG_NON_BLOCKING))
        decoder->file_access = op;
    else if (!add_file_op(decoder, op))
        return outcome(decoder, false);
    /* poptrace writes the transfer or the collective as an op of its own. */
    if (decoder->has_extensions)
        return outcome(decoder, true);
    return on_access(
        decoder, ticks,
        flags == OTF2_IO_OPERATION_FLAG_COLLECTIVE
            ? id_table_get(&decoder->definitions->file_comms, GLOBAL(IO_HANDLE, handle))
            : NO_ID,
        op.bytes);
}

static OTF2_CallbackCode on_file_access_end(EVENT, OTF2_IoHandleRef handle, uint64_t bytes,
                                            uint64_t id UNUSED)
{
    struct decoder *decoder = context;
    struct op op = decoder->file_access;
    struct extension_values extensions;
    advance(decoder, ticks);
    read_extensions(decoder, attributes, &extensions);
    if (op.kind != OP_FILE || op.file != handle || decoder->call_depth != 1)
        return outcome(decoder, true);
    decoder->file_access.kind = OP_NONE;
    op.bytes = bytes > INT64_MAX || op.access == FILE_OTHER ? 0 : bytes;
    if (has(&extensions, ATTRIBUTE_DETAIL))
        op.tag = extensions.values[ATTRIBUTE_DETAIL].int64;
    return outcome(decoder, add_file_op(decoder, op));
}

static OTF2_CallbackCode on_file_close(EVENT, OTF2_IoHandleRef handle)
{
    advance(context, ticks);
    return outcome(context, add_file_op(context, file_op(handle, FILE_OTHER, 0)));
}

static OTF2_CallbackCode on_file_open(EVENT, OTF2_IoHandleRef handle, OTF2_IoAccessMode mode UNUSED,
                                      OTF2_IoCreationFlag creation UNUSED,
                                      OTF2_IoStatusFlag status UNUSED)
{
    return on_file_close(location, ticks, position, context, attributes, handle);
}

static OTF2_CallbackCode on_carrier(EVENT, OTF2_ParameterRef parameter UNUSED,
                                    uint64_t value UNUSED)
{
    advance(context, ticks);
    return outcome(context, add_carried_op(context, attributes));
}

void decoder_ops_register(OTF2_EvtReaderCallbacks *callbacks)
{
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
    ON(IoOperationComplete, on_file_access_end);
    ON(IoCreateHandle, on_file_open);
    ON(IoDestroyHandle, on_file_close);
    ON(ParameterUnsignedInt, on_carrier);
}
