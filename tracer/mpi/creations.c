/* The handlers of the calls that make and free communicators. A constant comm_key stands for the
 * parent where there is none. */
#include "tracer/mpi/comms.h"
#include "tracer/mpi/requests.h"

static void record_creation(struct call *call, const struct known_comm *over)
{
    if (over)
        request_issue(call, &(struct request){.op = comm_collective(over, COLLECTIVE_CREATE)});
}

/* (parent, [info,] new, [request]). MPI_Comm_idup is counted when it is posted, so the new
 * communicator, not yet valid, is not queried. */
int on_duplicate(struct call *call)
{
    int result = call_forward(call);
    struct known_comm *parent = result == 0 ? comms_find(HANDLE_COMM, call->arguments[0]) : NULL;
    size_t position = call->function->count - (call->function->flags & IMMEDIATE ? 2U : 1U);
    if (parent)
        comms_add_duplicate(HANDLE_COMM, handle_at(pointer_at(call, position), 0), parent,
                            comms_next_key(parent));
    record_creation(call, parent);
    return result;
}

/* (parent, ..., new). A rank that gets MPI_COMM_NULL has taken part all the same. */
int on_derive(struct call *call)
{
    int result = call_forward(call);
    if (result != 0)
        return result;
    struct known_comm *parent = comms_find(HANDLE_COMM, call->arguments[0]);
    struct comm_key key = parent ? comms_next_key(parent) : (struct comm_key){4, 4};
    if (last_handle(call) != abi.comm_null)
        comms_add(last_handle(call), parent, key, !parent);
    record_creation(call, parent);
    return result;
}

int on_spawn(struct call *call)
{
    int result = call_forward(call);
    if (result == 0)
        record_creation(call, comms_find(HANDLE_COMM, call->arguments[call->function->variant]));
    return result;
}

/* For the next three handlers, whose calls are collective over the new communicator alone. */
static void add_by_tag(struct call *call, const struct known_comm *parent, struct comm_key key)
{
    if (last_handle(call) != abi.comm_null)
        record_creation(call, comms_add(last_handle(call), parent, key, true));
}

/* (parent, group, tag, new) */
int on_create_group(struct call *call)
{
    int result = call_forward(call);
    const struct known_comm *parent =
        result == 0 ? comms_find(HANDLE_COMM, call->arguments[0]) : NULL;
    if (result == 0)
        add_by_tag(
            call, parent,
            key_mix(parent ? parent->key : (struct comm_key){5, 5}, ~(uint64_t)int_at(call, 2)));
    return result;
}

int on_create_from_group(struct call *call)
{
    int result = call_forward(call);
    struct comm_key key = {6, 6};
    for (const char *tag = pointer_at(call, call->function->variant); result == 0 && tag && *tag;
         tag++)
        key = key_mix(key, (uint8_t)*tag);
    if (result == 0)
        add_by_tag(call, NULL, key);
    return result;
}

/* (local, leader, bridge, remote leader, tag, new). The tag is left out of the key: only the
 * leaders need to agree on it, and the order of creations between two groups tells them apart. */
int on_create_intercomm(struct call *call)
{
    int result = call_forward(call);
    if (result == 0)
        add_by_tag(call, NULL, (struct comm_key){7, 7});
    return result;
}

/* Our entry is removed before the call, as another thread may be given the same handle before it
 * returns. Attribute callbacks can still use the communicator, but their calls are not recorded. */
static int release(struct call *call)
{
    enum handle_kind kind = call->function->variant;
    const void *place = pointer_at(call, 0);
    word handle = !place ? 0 : kind == HANDLE_FILE ? *(const word *)place : handle_at(place, 0);
    struct known_comm *comm = comms_remove(kind, handle);
    int result = call_forward(call);
    if (result != 0) {
        comms_restore(kind, handle, comm);
        return result;
    }
    if (comm && !comm->untracked && call->thread && kind != HANDLE_COMM)
        comm_record(call, comm, COLLECTIVE_SYNC);
    if (call->thread && kind == HANDLE_FILE)
        file_record(call, comm, FILE_OTHER, 0);
    comms_drop(comm);
    return result;
}

int on_release(struct call *call)
{
    return this_thread.inside && LOAD(recorder.active) ? release(call) : call_record(call, release);
}
