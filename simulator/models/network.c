#include "simulator/models/network.h"

#include <math.h>

uint8_t *network_comm_links(const struct trace *trace)
{
    const struct comms *comms = &trace->comms;
    uint8_t *links = allocate(comms->count + comms->groups.count, 1),
            *of_groups = links + comms->count;
    for (size_t i = 0; i < comms->groups.count; i++)
        for (uint32_t member = 1; member < comms->groups.items[i].size && !of_groups[i]; member++)
            of_groups[i] = (uint8_t)network_link(trace, comms->groups.items[i].ranks[0],
                                                 comms->groups.items[i].ranks[member]);
    for (uint32_t i = 0; i < comms->count; i++) {
        const struct comm *comm = &comms->items[i];
        if (comm_size(comms, i) > 1)
            links[i] = of_groups[comm->group] ||
                       (comm->second != NO_ID && of_groups[comm->second]) ||
                       network_link(trace, comm_member(comms, i, 0),
                                    comm_member(comms, i, comm_size(comms, i) - 1));
    }
    return links;
}

struct traffic network_collective(const struct trace *trace, const uint8_t *comm_links,
                                  const struct op *op)
{
    uint32_t members = comm_size(&trace->comms, op->comm);
    double rounds = members > 1 ? 32 - __builtin_clz(members - 1) : 0;
    struct traffic traffic = {
        rounds,
        members > 1 ? (double)MAXIMUM(op->bytes, op->received_bytes) * (members - 1) / members : 0,
        comm_links[op->comm]};
    switch (op->collective) {
    case COLLECTIVE_BCAST:
    case COLLECTIVE_REDUCE:
    case COLLECTIVE_ALLREDUCE:
    case COLLECTIVE_SCAN:
    case COLLECTIVE_EXSCAN:
        traffic.bytes = rounds * (double)collective_payload(op, members);
        break;
    case COLLECTIVE_ALLTOALL:
    case COLLECTIVE_ALLTOALLV:
    case COLLECTIVE_ALLTOALLW:
        traffic.hops = fmax(members - 1.0, 0);
        break;
    case COLLECTIVE_NEIGHBOUR:
        traffic = (struct traffic){1, (double)MAXIMUM(op->bytes, op->received_bytes), traffic.link};
        break;
    default:
        break;
    }
    return traffic;
}
