/* The cost model of a network, based on LogGP: a latency, an overhead in the calling rank, and a
 * time per byte. doc/simulation.md gives the algorithm that is assumed for each collective. */
#ifndef SIMULATOR_MODELS_NETWORK_H
#define SIMULATOR_MODELS_NETWORK_H

#include "formats/model/trace.h"

enum link { LINK_WITHIN_NODE, LINK_BETWEEN_NODES, LINK_COUNT };

struct link_costs {
    double latency_ns, overhead_ns, ns_per_byte;
};

/* What an operation costs: `hops` latencies one after another, and the time for `bytes`. */
struct traffic {
    double hops, bytes;
    enum link link;
};

/* For each communicator, the slowest link among its members. The caller frees it. */
uint8_t *network_comm_links(const struct trace *trace);

struct traffic network_collective(const struct trace *trace, const uint8_t *comm_links,
                                  const struct op *op);

static inline enum link network_link(const struct trace *trace, int32_t a, int32_t b)
{
    return trace->ranks.items[a].texts[TEXT_NODE] == trace->ranks.items[b].texts[TEXT_NODE]
               ? LINK_WITHIN_NODE
               : LINK_BETWEEN_NODES;
}

/* Whether the op completes a collective that the model gives a cost. MPI_Init, fences and those
 * that create or free communicators, windows and files have none. */
static inline bool op_ends_collective(const struct op *op)
{
    return (op->kind == OP_COLLECTIVE_DONE || (op->kind == OP_COLLECTIVE && !op->request)) &&
           (op->collective < COLLECTIVE_CREATE || op->collective == COLLECTIVE_NEIGHBOUR);
}

/* Whether the op pays a message's overhead: a send when posted, a receive when it completes. */
static inline bool op_handles_message(const struct op *op)
{
    return op->kind == OP_SEND || op->kind == OP_RECV_DONE || (op->kind == OP_RECV && !op->request);
}

#endif
