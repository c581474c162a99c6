/* The handlers of sends, receives and probes. */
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

/* A receive whose buffer was too small fails, and has still taken its message. */
static bool has_taken_place(int result)
{
    int class = 0;
    return result == 0 || (mpi.Error_class(result, &class) == 0 && class == abi.truncated);
}

static int forward_for_envelope(struct call *call, struct envelope *envelope)
{
    struct status own;
    const void *status = demand_status(call, &own);
    int result = call_forward(call);
    *envelope = (struct envelope){.source = abi.proc_null};
    if (has_taken_place(result))
        abi.read_status(status, envelope);
    return result;
}

/* While a call blocks, another thread may free its communicator. Where that can happen, what we
 * need of it is copied before the call. */
struct held_comm {
    word handle;
    bool copied;
    struct known_comm copy;
};

static inline void hold(struct held_comm *held, const struct call *call, size_t comm_position)
{
    held->handle = call->arguments[comm_position];
    held->copied = UNLIKELY(calls_overlap) && !(call->function->flags & (IMMEDIATE | PERSISTENT)) &&
                   comms_copy(held->handle, &held->copy);
}

/* Fills in the op's communicator, peer and tag. False if there is no message to record. */
static bool address(struct op *op, const struct held_comm *held, int peer, int tag)
{
    if (peer == abi.proc_null)
        return false;
    const struct known_comm *comm =
        held->copied ? &held->copy : comms_find(HANDLE_COMM, held->handle);
    if (!comm || comm->untracked)
        return false;
    op->comm = comm->id;
    op->peer = peer;
    op->tag = tag;
    return peer < comm->peers;
}

static void record_received(struct call *call, const struct held_comm *held,
                            const struct envelope *envelope)
{
    struct op op = {.kind = OP_RECV, .bytes = envelope->bytes};
    if (envelope->source >= 0 && address(&op, held, envelope->source, envelope->tag))
        thread_op(call->thread, &op);
}

/* (buffer, count, type, destination, tag, comm, ...) */
int on_send(struct call *call)
{
    struct held_comm held;
    hold(&held, call, 5);
    int result = call_forward(call);
    struct request request = {.op = {.kind = OP_SEND, .mode = call->function->variant}};
    if (result == 0 && address(&request.op, &held, int_at(call, 3), int_at(call, 4))) {
        request.op.bytes = bytes_at(call, 1);
        request_issue(call, &request);
    }
    return result;
}

/* (buffer, count, type, source, tag, comm, status or request) */
int on_recv(struct call *call)
{
    struct held_comm held;
    hold(&held, call, 5);
    struct envelope envelope;
    bool blocking = !(call->function->flags & (IMMEDIATE | PERSISTENT));
    int result = blocking ? forward_for_envelope(call, &envelope) : call_forward(call);
    struct request request = {.op.kind = OP_RECV};
    if (blocking)
        record_received(call, &held, &envelope);
    else if (result == 0 && address(&request.op, &held, int_at(call, 3), int_at(call, 4)))
        request_issue(call, &request);
    return result;
}

/* (buffer, partitions, count, type, peer, tag, comm, info, request). It is one message, which
 * leaves at its last MPI_Pready. */
int on_partitioned(struct call *call)
{
    struct held_comm held;
    hold(&held, call, 6);
    int result = call_forward(call);
    struct request request = {.op.kind = call->function->variant, .envelope_known = true};
    if (result != 0 || !address(&request.op, &held, int_at(call, 4), int_at(call, 5)))
        return result;
    request.op.bytes = bytes_of(int_at(call, 1) * (int64_t)call->arguments[2], call->arguments[3]);
    request.op.comm = comms_id_for_partitioned(comms_find(HANDLE_COMM, held.handle), &request.op);
    request.partitions = request.op.kind == OP_SEND ? (uint32_t)int_at(call, 1) : 0;
    request_issue(call, &request);
    return result;
}

/* (partition, request), (first, last, request) or (count, partitions, request). The send is posted
 * before the call, as another thread may complete it before that returns. */
int on_ready(struct call *call)
{
    unsigned variant = call->function->variant;
    int count = variant == READY_RANGE  ? int_at(call, 1) - int_at(call, 0) + 1
                : variant == READY_LIST ? int_at(call, 0)
                                        : 1;
    struct request request;
    if (count > 0 && request_add_ready(handle_of(call->arguments[call->function->count - 1U]),
                                       (uint32_t)count, &request))
        request_record_post(call->thread, &request);
    return call_forward(call);
}

/* For MPI_Isendrecv. MPICH leaves its status unfilled, so the arguments are used where they have no
 * wildcard. */
static void issue_both(struct call *call, const struct held_comm *held, struct op *send, bool sends,
                       size_t receive_count)
{
    size_t comm = call->function->count - 2U;
    struct request request = {.op = {.kind = OP_RECV, .bytes = bytes_at(call, receive_count)}};
    if (!address(&request.op, held, int_at(call, comm - 2), int_at(call, comm - 1))) {
        if (sends)
            request_issue(call, &(struct request){.op = *send});
        return;
    }
    request.envelope_known = request.op.peer != abi.any_source && request.op.tag != abi.any_tag;
    if (sends) {
        send->request = request.send_id = request_new_id(call->thread);
        thread_op(call->thread, send);
    }
    request_issue(call, &request);
}

/* (buffer, count, type, destination, tag, [buffer, count, type,] source, tag, comm, status or
 * request) */
int on_sendrecv(struct call *call)
{
    struct held_comm held;
    hold(&held, call, call->function->count - 2U);
    struct envelope envelope;
    bool blocking = !(call->function->flags & IMMEDIATE);
    int result = blocking ? forward_for_envelope(call, &envelope) : call_forward(call);
    if (!has_taken_place(result))
        return result;
    struct op send = {.kind = OP_SEND};
    bool sends = address(&send, &held, int_at(call, 3), int_at(call, 4));
    send.bytes = sends ? bytes_at(call, 1) : 0;
    if (!blocking) {
        issue_both(call, &held, &send, sends, call->function->variant == SENDRECV_REPLACE ? 1 : 6);
        return result;
    }
    if (sends)
        thread_op(call->thread, &send);
    record_received(call, &held, &envelope);
    return result;
}

/* (source, tag, comm, [flag,] [message,] status) */
int on_probe(struct call *call)
{
    struct held_comm held;
    hold(&held, call, 2);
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
    if (envelope.source < 0 || !address(&request.op, &held, envelope.source, envelope.tag))
        return result;
    if (!(call->function->variant & PROBE_MATCHES)) {
        thread_op(call->thread, &request.op);
        return result;
    }
    /* A matched probe takes the message out of the queue, so it is what posts the receive. */
    request.op.kind = OP_RECV;
    request.op.request = request_new_id(call->thread);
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
