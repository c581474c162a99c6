/* The handlers of one-sided communication and of MPI-IO. */
#include "tracer/core/file_ids.h"
#include "tracer/mpi/comms.h"
#include "tracer/mpi/requests.h"

/* (..., new window or file), with the communicator at the position that the variant gives. */
int on_window_or_file(struct call *call)
{
    enum handle_kind kind = call->function->flags & TRAIT_FILE ? HANDLE_FILE : HANDLE_WINDOW;
    int result = call_forward(call);
    struct known_comm *parent =
        result == 0 ? comms_find(HANDLE_COMM, call->arguments[call->function->variant]) : NULL;
    struct known_comm *added =
        parent ? comms_add_duplicate(kind,
                                     kind == HANDLE_FILE
                                         ? *(word *)pointer_at(call, call->function->count - 1U)
                                         : last_handle(call),
                                     parent, comms_next_key(parent))
               : NULL;
    if (added && kind == HANDLE_FILE) {
        added->file = files_id_of_path(pointer_at(call, 1));
        file_record(call, added, FILE_OTHER, 0);
    }
    comm_record(call, parent, COLLECTIVE_SYNC);
    return result;
}

/* (assertion, window) */
int on_window_sync(struct call *call)
{
    int result = call_forward(call);
    if (result == 0)
        comm_record(call, comms_find(HANDLE_WINDOW, call->arguments[1]), COLLECTIVE_SYNC);
    return result;
}

/* Post, start, complete and wait are recorded as empty messages with these tags. A library may wait
 * for a target's post in MPI_Win_start or as late as MPI_Win_complete, so the post sends one to
 * each. */
enum signal_tag { POSTED_FOR_START, POSTED_FOR_COMPLETE, COMPLETED };

static void signal_all(struct call *call, const struct known_comm *window, const rank_list *peers,
                       enum op_kind kind, enum signal_tag tag)
{
    for (size_t i = 0; i < peers->count; i++)
        thread_op(call->thread, &(struct op){.kind = (uint8_t)kind,
                                             .mode = MODE_SIGNAL,
                                             .comm = window->id,
                                             .peer = peers->items[i],
                                             .tag = tag});
}

static void learn_peers(const struct call *call, rank_list *peers)
{
    word group = 0;
    bool has_group = mpi.Win_get_group(call->arguments[2], &group) == 0;
    if (!has_group || !group_translate(call->arguments[0], group, peers))
        peers->count = 0;
    if (has_group)
        mpi.Group_free(&group);
}

/* (group, assertion, window) or (window, [flag]) */
int on_epoch(struct call *call)
{
    int result = call_forward(call);
    unsigned variant = call->function->variant;
    struct known_comm *window =
        result == 0 ? comms_find(HANDLE_WINDOW, call->arguments[variant <= EPOCH_START ? 2 : 0])
                    : NULL;
    if (!window || (call->function->flags & TRAIT_POLL && !*(int *)pointer_at(call, 1)))
        return result;
    if (variant == EPOCH_POST) {
        learn_peers(call, &window->origins);
        signal_all(call, window, &window->origins, OP_SEND, POSTED_FOR_START);
        signal_all(call, window, &window->origins, OP_SEND, POSTED_FOR_COMPLETE);
    } else if (variant == EPOCH_START) {
        learn_peers(call, &window->targets);
        signal_all(call, window, &window->targets, OP_RECV, POSTED_FOR_START);
    } else if (variant == EPOCH_COMPLETE) {
        signal_all(call, window, &window->targets, OP_SEND, COMPLETED);
        signal_all(call, window, &window->targets, OP_RECV, POSTED_FOR_COMPLETE);
    } else {
        signal_all(call, window, &window->origins, OP_RECV, COMPLETED);
    }
    return result;
}

static uint64_t accessed_bytes(const struct call *call)
{
    size_t position = call->function->variant & ACCESS_POSITION;
    if (call->function->variant & ACCESS_SINGLE)
        return bytes_of(1, call->arguments[position]);
    return position ? bytes_at(call, position) : 0;
}

int on_one_sided(struct call *call)
{
    int result = call_forward(call);
    if (result == 0)
        thread_op(call->thread, &(struct op){.kind = OP_TRANSFER, .bytes = accessed_bytes(call)});
    return result;
}

/* (file, ...) */
int on_file_access(struct call *call)
{
    int result = call_forward(call);
    if (result != 0)
        return result;
    const struct known_comm *known = comms_find(HANDLE_FILE, call->arguments[0]),
                            *file = call->function->variant & ACCESS_COLLECTIVE ? known : NULL;
    file_record(call, known,
                !(call->function->variant & ACCESS_POSITION) ? FILE_OTHER
                : strstr(call->function->name, "read")       ? FILE_READ
                                                             : FILE_WRITE,
                accessed_bytes(call));
    struct request request = {.op.kind = OP_NONE, .file = true};
    if (file) {
        request.op = comm_collective(file, COLLECTIVE_SYNC);
        request.op.bytes = accessed_bytes(call);
    } else {
        thread_op(call->thread, &(struct op){.kind = OP_TRANSFER, .bytes = accessed_bytes(call)});
    }
    if (file || call->function->flags & IMMEDIATE)
        request_issue(call, &request);
    return result;
}
