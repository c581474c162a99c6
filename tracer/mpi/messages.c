/* Sends, receives and probes. */
#include "tracer/mpi/comms.h"
#include "tracer/mpi/requests.h"

struct status {
    _Alignas(8) char bytes[MAX_STATUS_BYTES];
};

/* Has the library fill a status even where the application wants none. It is the last argument. */
static const void *demand_status(struct call *call, struct status *own)
{
    size_t last = call->function->count - 1U;
    if (call->arguments[last] == abi.status_ignore)
        call->arguments[last] = (word)own;
    return pointer_at(call, last);
}

static int forward_for_envelope(struct call *call, struct envelope *envelope)
{
    struct status own;
    const void *status = demand_status(call, &own);
    int result = call_forward(call);
    *envelope = (struct envelope){.source = abi.proc_null};
    if (result == 0)
        abi.read_status(status, envelope);
    return result;
}

/* While a call blocks, another thread may free its communicator or its type. Where that can happen
 * they are looked at before the call, and otherwise only once the library has accepted them. */
struct handles {
    word comm;
    bool held, sized;
    struct known_comm copy;
    uint64_t sent_bytes;
};

static inline void hold(struct handles *handles, const struct call *call, size_t comm_position,
                        bool sends)
{
    handles->comm = call->arguments[comm_position];
    handles->held = UNLIKELY(calls_overlap) &&
                    !(call->function->flags & (IMMEDIATE | PERSISTENT)) &&
                    comms_copy(handles->comm, &handles->copy);
    handles->sized = handles->held && sends && int_at(call, 3) != abi.proc_null;
    handles->sent_bytes = handles->sized ? bytes_at(call, 1) : 0;
}

static inline uint64_t sent_bytes(const struct call *call, const struct handles *handles)
{
    return handles->sized ? handles->sent_bytes : bytes_at(call, 1);
}

static bool address(struct op *op, const struct handles *handles, int peer, int tag)
{
    if (peer == abi.proc_null)
        return false;
    const struct known_comm *comm =
        handles->held ? &handles->copy : comms_find(HANDLE_COMM, handles->comm);
    if (!comm || comm->foreign)
        return false;
    op->comm = comm->id;
    op->peer = peer;
    op->tag = tag;
    return peer < comm->peers;
}

static void record_received(struct call *call, const struct handles *handles,
                            const struct envelope *envelope)
{
    struct op op = {.kind = OP_RECV, .bytes = envelope->bytes};
    if (envelope->source >= 0 && address(&op, handles, envelope->source, envelope->tag))
        thread_op(call->thread, &op);
}

/* (buffer, count, type, destination, tag, comm, ...) */
int on_send(struct call *call)
{
    struct handles handles;
    hold(&handles, call, 5, true);
    int result = call_forward(call);
    struct request request = {.op = {.kind = OP_SEND, .mode = call->function->variant}};
    if (result == 0 && address(&request.op, &handles, int_at(call, 3), int_at(call, 4))) {
        request.op.bytes = sent_bytes(call, &handles);
        request_issue(call, &request);
    }
    return result;
}

/* (buffer, count, type, source, tag, comm, status or request) */
int on_recv(struct call *call)
{
    struct handles handles;
    hold(&handles, call, 5, false);
    struct envelope envelope;
    bool blocking = !(call->function->flags & (IMMEDIATE | PERSISTENT));
    int result = blocking ? forward_for_envelope(call, &envelope) : call_forward(call);
    struct request request = {.op.kind = OP_RECV};
    if (blocking)
        record_received(call, &handles, &envelope);
    else if (result == 0 && address(&request.op, &handles, int_at(call, 3), int_at(call, 4)))
        request_issue(call, &request);
    return result;
}

/* (buffer, partitions, count, type, peer, tag, comm, info, request). It is one message, sent at
 * MPI_Start. */
int on_partitioned(struct call *call)
{
    struct handles handles;
    hold(&handles, call, 6, false);
    int result = call_forward(call);
    struct request request = {.op.kind = call->function->variant, .envelope_known = true};
    if (result == 0 && address(&request.op, &handles, int_at(call, 4), int_at(call, 5))) {
        request.op.bytes =
            bytes_of(int_at(call, 1) * (int64_t)call->arguments[2], call->arguments[3]);
        request_issue(call, &request);
    }
    return result;
}

/* MPICH leaves the status of an Isendrecv unfilled, so what was posted is preferred to it. */
static void issue_both(struct call *call, const struct handles *handles, struct op *send,
                       bool sends, size_t receive_count)
{
    size_t comm = call->function->count - 2U;
    struct request request = {.op = {.kind = OP_RECV, .bytes = bytes_at(call, receive_count)}};
    if (!address(&request.op, handles, int_at(call, comm - 2), int_at(call, comm - 1))) {
        if (sends)
            request_issue(call, &(struct request){.op = *send});
        return;
    }
    request.envelope_known = request.op.peer != abi.any_source && request.op.tag != abi.any_tag;
    if (sends) {
        send->request = request.send_id = request_new_id();
        thread_op(call->thread, send);
    }
    request_issue(call, &request);
}

/* (buffer, count, type, destination, tag, [buffer, count, type,] source, tag, comm, status or
 * request) */
int on_sendrecv(struct call *call)
{
    struct handles handles;
    hold(&handles, call, call->function->count - 2U, true);
    struct envelope envelope;
    bool blocking = !(call->function->flags & IMMEDIATE);
    int result = blocking ? forward_for_envelope(call, &envelope) : call_forward(call);
    if (result != 0)
        return result;
    struct op send = {.kind = OP_SEND};
    bool sends = address(&send, &handles, int_at(call, 3), int_at(call, 4));
    send.bytes = sends ? sent_bytes(call, &handles) : 0;
    if (!blocking) {
        issue_both(call, &handles, &send, sends,
                   call->function->variant == SENDRECV_REPLACE ? 1 : 6);
        return result;
    }
    if (sends)
        thread_op(call->thread, &send);
    record_received(call, &handles, &envelope);
    return result;
}

/* (source, tag, comm, [flag,] [message,] status) */
int on_probe(struct call *call)
{
    struct handles handles;
    hold(&handles, call, 2, false);
    struct status own;
    const void *status = demand_status(call, &own);
    bool polls = call->function->variant & PROBE_POLLS;
    int result = call_forward(call);
    if (result != 0 || (polls && !*(int *)pointer_at(call, 3)))
        return result;
    struct envelope envelope;
    abi.read_status(status, &envelope);
    struct request request = {
        .op = {.kind = OP_PROBE, .mode = polls ? 0 : MODE_PROBED, .bytes = envelope.bytes},
        .active = true,
        .envelope_known = true};
    if (envelope.source < 0 || !address(&request.op, &handles, envelope.source, envelope.tag))
        return result;
    if (!(call->function->variant & PROBE_MATCHES)) {
        thread_op(call->thread, &request.op);
        return result;
    }
    /* A matched probe takes the message out of the queue, so it is what posts the receive. */
    request.op.kind = OP_RECV;
    request.op.request = request_new_id();
    if (request_add(SPACE_MESSAGE, handle_at(pointer_at(call, call->function->count - 2U), 0),
                    &request))
        request_record_post(call->thread, &request);
    return result;
}

/* (buffer, count, type, message, status or request) */
int on_matched_recv(struct call *call)
{
    struct request request;
    bool known =
        pointer_at(call, 3) &&
        request_take(SPACE_MESSAGE, handle_at(pointer_at(call, 3), 0), UINT64_MAX, true, &request);
    int result = call_forward(call);
    if (known && result == 0 && call->function->flags & IMMEDIATE) {
        request_add(SPACE_REQUEST, last_handle(call), &request);
    } else if (known) {
        request.op.kind = OP_RECV_DONE;
        request.op.mode = 0;
        thread_op(call->thread, &request.op);
    }
    return result;
}
