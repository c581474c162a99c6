/* The handler of all collectives. Their bytes are summed over the peers, as Score-P does. */
#include "formats/model/routine.h"
#include "tracer/mpi/comms.h"
#include "tracer/mpi/requests.h"

enum counts { NO_DATA, ONE_COUNT, COUNT_EACH, TYPE_EACH };

/* For sending or for receiving: the kind of counts, and the positions of three arguments. */
struct direction {
    uint8_t counts, buffer, count, type;
};

static const struct positions {
    struct direction send, receive;
} argument_positions[COLLECTIVE_CREATE] = {
    [COLLECTIVE_BCAST] = {{ONE_COUNT, 0, 1, 2}, {ONE_COUNT, 0, 1, 2}},
    [COLLECTIVE_GATHER] = {{ONE_COUNT, 0, 1, 2}, {ONE_COUNT, 3, 4, 5}},
    [COLLECTIVE_GATHERV] = {{ONE_COUNT, 0, 1, 2}, {COUNT_EACH, 3, 4, 6}},
    [COLLECTIVE_SCATTER] = {{ONE_COUNT, 0, 1, 2}, {ONE_COUNT, 3, 4, 5}},
    [COLLECTIVE_SCATTERV] = {{COUNT_EACH, 0, 1, 3}, {ONE_COUNT, 4, 5, 6}},
    [COLLECTIVE_ALLGATHER] = {{ONE_COUNT, 0, 1, 2}, {ONE_COUNT, 3, 4, 5}},
    [COLLECTIVE_ALLGATHERV] = {{ONE_COUNT, 0, 1, 2}, {COUNT_EACH, 3, 4, 6}},
    [COLLECTIVE_ALLTOALL] = {{ONE_COUNT, 0, 1, 2}, {ONE_COUNT, 3, 4, 5}},
    [COLLECTIVE_ALLTOALLV] = {{COUNT_EACH, 0, 1, 3}, {COUNT_EACH, 4, 5, 7}},
    [COLLECTIVE_ALLTOALLW] = {{TYPE_EACH, 0, 1, 3}, {TYPE_EACH, 4, 5, 7}},
    /* In a reduction the count and type hold whether or not a buffer is MPI_IN_PLACE. */
    [COLLECTIVE_ALLREDUCE] = {{ONE_COUNT, 1, 2, 3}, {ONE_COUNT, 1, 2, 3}},
    [COLLECTIVE_REDUCE] = {{ONE_COUNT, 1, 2, 3}, {ONE_COUNT, 1, 2, 3}},
    [COLLECTIVE_SCAN] = {{ONE_COUNT, 1, 2, 3}, {ONE_COUNT, 1, 2, 3}},
    [COLLECTIVE_EXSCAN] = {{ONE_COUNT, 1, 2, 3}, {ONE_COUNT, 1, 2, 3}},
    [COLLECTIVE_REDUCE_SCATTER] = {{COUNT_EACH, 1, 2, 3}, {COUNT_EACH, 1, 2, 3}},
    [COLLECTIVE_REDUCE_SCATTER_BLOCK] = {{ONE_COUNT, 1, 2, 3}, {ONE_COUNT, 1, 2, 3}},
};

static int64_t count_for(const struct call *call, const struct direction *direction, int peer)
{
    const void *counts = pointer_at(call, direction->count);
    return call->function->flags & WIDE ? ((const int64_t *)counts)[peer]
                                        : ((const int *)counts)[peer];
}

/* The bytes for `peers` peers from `first` on. */
static inline uint64_t direction_bytes(const struct call *call, const struct direction *direction,
                                       int first, int peers)
{
    if (direction->counts == NO_DATA || peers <= 0)
        return 0;
    if (direction->counts == ONE_COUNT)
        return (uint64_t)peers *
               bytes_of(count_at(call, direction->count), call->arguments[direction->type]);
    uint64_t bytes = 0;
    int64_t total = 0;
    for (int peer = first; peer < first + peers; peer++) {
        int64_t count = count_for(call, direction, peer);
        total += count;
        if (direction->counts == TYPE_EACH && count > 0)
            bytes += bytes_of(count, handle_at(pointer_at(call, direction->type), (size_t)peer));
    }
    return direction->counts == TYPE_EACH ? bytes
                                          : bytes_of(total, call->arguments[direction->type]);
}

static bool in_place(const struct call *call, const struct direction *direction)
{
    return call->arguments[direction->buffer] == abi.in_place;
}

static void measure_rooted(const struct call *call, const struct known_comm *comm, int root,
                           struct op *op)
{
    const struct positions *positions = &argument_positions[op->collective];
    bool spreads = collective_is_one_to_all(op->collective);
    const struct direction *many = spreads ? &positions->send : &positions->receive,
                           *one = spreads ? &positions->receive : &positions->send;
    bool is_root = comm->inter ? root == abi.root : root == comm->rank;
    uint64_t many_bytes = is_root ? direction_bytes(call, many, 0, comm->peers) : 0, one_bytes = 0;
    if (root >= 0)
        one_bytes = is_root && in_place(call, one) ? direction_bytes(call, many, comm->rank, 1)
                                                   : direction_bytes(call, one, 0, 1);
    op->peer = root >= 0 ? root : is_root ? PEER_SELF : PEER_OWN_GROUP;
    op->bytes = spreads ? many_bytes : one_bytes;
    op->received_bytes = spreads ? one_bytes : many_bytes;
}

static inline void measure(const struct call *call, const struct known_comm *comm, struct op *op)
{
    const struct direction *send = &argument_positions[op->collective].send,
                           *receive = &argument_positions[op->collective].receive;
    switch (op->collective) {
    case COLLECTIVE_ALLREDUCE:
        op->bytes = op->received_bytes = direction_bytes(call, send, 0, comm->peers);
        break;
    case COLLECTIVE_SCAN:
    case COLLECTIVE_EXSCAN:
        op->bytes = direction_bytes(
            call, send, 0, comm->size - comm->rank - (op->collective == COLLECTIVE_EXSCAN));
        op->received_bytes =
            direction_bytes(call, receive, 0, comm->rank + (op->collective == COLLECTIVE_SCAN));
        break;
    case COLLECTIVE_REDUCE_SCATTER:
    case COLLECTIVE_REDUCE_SCATTER_BLOCK:
        op->bytes = direction_bytes(call, send, 0, comm->size);
        op->received_bytes = (uint64_t)comm->peers * direction_bytes(call, receive, comm->rank, 1);
        break;
    default:
        op->received_bytes = direction_bytes(call, receive, 0, comm->peers);
        if (send->counts == NO_DATA || !in_place(call, send))
            op->bytes = direction_bytes(call, send, 0, comm->peers);
        else if (op->collective == COLLECTIVE_ALLGATHERV)
            op->bytes = (uint64_t)comm->peers * direction_bytes(call, receive, comm->rank, 1);
        else
            op->bytes = op->received_bytes;
    }
}

static uint64_t neighbour_bytes(const struct call *call, const struct known_comm *comm,
                                const struct direction *direction, int degree)
{
    uint64_t bytes = 0;
    for (int i = 0; i < degree; i++)
        bytes += i < 64 && comm->missing_neighbours >> i & 1
                     ? 0
                     : direction_bytes(call, direction, i, 1);
    return bytes;
}

static void measure_neighbours(const struct call *call, const struct known_comm *comm,
                               struct op *op)
{
    op->bytes =
        neighbour_bytes(call, comm, &argument_positions[op->collective].send, comm->out_degree);
    op->received_bytes =
        neighbour_bytes(call, comm, &argument_positions[op->collective].receive, comm->in_degree);
    op->collective = COLLECTIVE_NEIGHBOUR;
    op->peer = (int32_t)comm->sources;
}

/* (..., [root,] comm, [[info,] request]) */
int on_collective(struct call *call)
{
    int result = call_forward(call);
    const struct function *function = call->function;
    size_t position = function->count - (function->flags & PERSISTENT  ? 3U
                                         : function->flags & IMMEDIATE ? 2U
                                                                       : 1U);
    struct known_comm *comm =
        result == 0 ? comms_find(HANDLE_COMM, call->arguments[position]) : NULL;
    if (!comm || (function->variant & NEIGHBOURS &&
                  !comms_learn_neighbours(comm, call->arguments[position])))
        return result;
    struct request request = {.op = comm_collective(comm, function->variant & (NEIGHBOURS - 1))};
    if (function->variant & NEIGHBOURS)
        measure_neighbours(call, comm, &request.op);
    else if (collective_is_one_to_all(request.op.collective) ||
             collective_is_all_to_one(request.op.collective))
        measure_rooted(call, comm, int_at(call, position - 1), &request.op);
    else
        measure(call, comm, &request.op);
    if (UNLIKELY(function->flags & PERSISTENT))
        request.op.comm = comms_id_for_persistent(comm);
    request_issue(call, &request);
    return result;
}
