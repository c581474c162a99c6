/* The handlers of the calls that start, complete, cancel and free requests. */
#include "tracer/mpi/requests.h"

/* A call that may complete requests. `before` is a copy of its handles, as the call sets those that
 * complete to null. */
struct completion {
    struct recording_thread *thread;
    const void *before, *after;
    const char *statuses;
    size_t count;
    uint64_t serial;
    bool keeps;
};

/* `status` is NULL where the library gave none. */
static inline void record_end(struct recording_thread *thread, const struct request *request,
                              const void *status, uint8_t mode)
{
    struct op op = request->op;
    struct envelope envelope = {op.peer, (int)op.tag, op.bytes, request->cancelled};
    if (status && (request->cancelled || (op.kind == OP_RECV && !request->envelope_known)))
        abi.read_status(status, &envelope);
    op.mode = mode;
    if (UNLIKELY(request->send_id))
        thread_op(thread,
                  &(struct op){.kind = OP_SEND_DONE, .mode = mode, .request = request->send_id});
    if (UNLIKELY(request->file)) {
        thread_op(thread, &(struct op){.kind = OP_TRANSFER, .mode = MODE_FILE});
        thread->traits |= TRAIT_FILE;
    }
    if (op.kind == OP_NONE)
        return;
    if (UNLIKELY(request->cancelled && envelope.cancelled)) {
        op.kind = OP_CANCELLED;
    } else if (op.kind == OP_RECV) {
        op = (struct op){.kind = OP_RECV_DONE,
                         .mode = mode,
                         .request = op.request,
                         .comm = op.comm,
                         .peer = envelope.source,
                         .bytes = envelope.bytes,
                         .tag = envelope.tag};
        if (envelope.source < 0 || envelope.tag < 0)
            return;
    } else {
        op.kind = op.kind == OP_SEND ? OP_SEND_DONE : OP_COLLECTIVE_DONE;
    }
    thread_op(thread, &op);
}

static inline void complete(const struct completion *completion, size_t index, const void *status)
{
    struct request request;
    if (index >= completion->count)
        return;
    word handle = handle_at(completion->before, index);
    bool known = UNLIKELY(completion->keeps)
                     ? request_deactivate(handle, &request)
                     : request_take(SPACE_REQUEST, handle, completion->serial, false, &request);
    if (known && request.active)
        record_end(completion->thread, &request, status, 0);
}

static inline const void *status_at(const struct completion *completion, size_t index)
{
    return completion->statuses + index * abi.status_bytes;
}

/* Forwards the call, whose requests are at `position`. If its last argument says to ignore
 * statuses, ours take their place. */
static inline int forward(struct call *call, size_t position, int count, bool one_status,
                          struct completion *completion)
{
    struct recording_thread *thread = call->thread;
    size_t last = call->function->count - 1U;
    bool keeps = call->function->variant == COMPLETION_KEEPS, by_value = keeps && position == 0;
    *completion =
        (struct completion){.thread = thread,
                            .after = by_value ? call->arguments : pointer_at(call, position),
                            .serial = requests_serial(),
                            .keeps = keeps};
    size_t handles = count > 0 && (by_value || pointer_at(call, position)) ? (size_t)count : 0,
           status_bytes = (one_status ? 1 : handles) * MAX_STATUS_BYTES;
    if (!handles)
        return call_forward(call);
    if (UNLIKELY(!ARRAY_RESERVE(&thread->scratch, status_bytes + handles * sizeof(word)))) {
        thread->lost_ops = true;
        return call_forward(call);
    }
    completion->count = handles;
    completion->before =
        memcpy(thread->scratch.items + status_bytes, completion->after, handles * abi.handle_bytes);
    if (call->arguments[last] == abi.status_ignore)
        call->arguments[last] = (word)thread->scratch.items;
    completion->statuses = pointer_at(call, last);
    return call_forward(call);
}

/* After an error, the requests that the library has freed are the ones that ended. */
RARELY static void complete_freed(const struct completion *completion, bool has_status_each)
{
    for (size_t i = 0; i < completion->count; i++)
        if (handle_at(completion->before, i) != handle_at(completion->after, i))
            complete(completion, i,
                     has_status_each && completion->statuses ? status_at(completion, i) : NULL);
}

/* The flag of a Test comes just before its status. */
static inline bool succeeded(const struct call *call)
{
    return !(call->function->flags & TRAIT_POLL) ||
           *(int *)pointer_at(call, call->function->count - 2U);
}

/* (request, [flag,] status) */
int on_complete_one(struct call *call)
{
    struct completion completion;
    int result = forward(call, 0, 1, true, &completion);
    if (UNLIKELY(result != 0))
        complete_freed(&completion, true);
    else if (succeeded(call))
        complete(&completion, 0, completion.statuses);
    return result;
}

/* (count, requests, [flag,] statuses) */
int on_complete_all(struct call *call)
{
    struct completion completion;
    int result = forward(call, 1, int_at(call, 0), false, &completion);
    if (UNLIKELY(result != 0))
        complete_freed(&completion, true);
    else if (completion.count && succeeded(call))
        for (size_t i = 0; i < completion.count; i++)
            complete(&completion, i, status_at(&completion, i));
    return result;
}

/* (count, requests, index, [flag,] status) */
int on_complete_any(struct call *call)
{
    struct completion completion;
    int result = forward(call, 1, int_at(call, 0), true, &completion);
    if (UNLIKELY(result != 0))
        complete_freed(&completion, false);
    else if (completion.count && succeeded(call))
        complete(&completion, (size_t) * (int *)pointer_at(call, 2), completion.statuses);
    return result;
}

/* (count, requests, how many, indices, statuses) */
int on_complete_some(struct call *call)
{
    struct completion completion;
    int result = forward(call, 1, int_at(call, 0), false, &completion);
    if (UNLIKELY(result != 0))
        complete_freed(&completion, false);
    else if (completion.count)
        for (int i = 0; i < *(int *)pointer_at(call, 2); i++)
            complete(&completion, (size_t)((int *)pointer_at(call, 3))[i],
                     status_at(&completion, (size_t)i));
    return result;
}

/* ([count,] requests). Open MPI may give a request a new handle when it starts it again. */
int on_start(struct call *call)
{
    struct recording_thread *thread = call->thread;
    const void *handles = pointer_at(call, call->function->count - 1U);
    int given = call->function->count == 1 ? 1 : int_at(call, 0);
    size_t count = given > 0 && handles ? (size_t)given : 0;
    thread->scratch.count = 0;
    thread->lost_ops |= !bytes_append(&thread->scratch, handles, count * abi.handle_bytes);
    uint64_t serial = requests_serial();
    int result = call_forward(call);
    for (size_t i = 0; result == 0 && thread->scratch.count && i < count; i++) {
        word before = handle_at(thread->scratch.items, i), after = handle_at(handles, i);
        struct request request;
        if (before != after && request_take(SPACE_REQUEST, before, serial, true, &request))
            request_add(SPACE_REQUEST, after, &request);
        if (request_start(thread, after, &request))
            request_record_post(thread, &request);
    }
    return result;
}

int on_cancel(struct call *call)
{
    if (pointer_at(call, 0))
        request_cancel(handle_at(pointer_at(call, 0), 0));
    return call_forward(call);
}

/* Nobody waits for a freed request. A freed receive keeps the envelope that it was posted with. */
int on_request_free(struct call *call)
{
    word handle = pointer_at(call, 0) ? handle_at(pointer_at(call, 0), 0) : 0;
    uint64_t serial = requests_serial();
    int result = call_forward(call);
    struct request request;
    if (result == 0 && request_take(SPACE_REQUEST, handle, serial, true, &request) &&
        request.active) {
        request.file = false;
        record_end(call->thread, &request, NULL, MODE_DETACHED);
    }
    return result;
}
