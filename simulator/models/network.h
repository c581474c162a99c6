/* A network of given costs, after LogGP. doc/simulation.md states the algorithms. */
#ifndef SIMULATOR_MODELS_NETWORK_H
#define SIMULATOR_MODELS_NETWORK_H

#include "formats/model/trace.h"

enum link { LINK_WITHIN_NODE, LINK_BETWEEN_NODES, LINK_COUNT };

struct link_costs {
    double latency_ns, overhead_ns, ns_per_byte;
};

/* How often an operation pays each cost. */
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

/* Whether the op makes its call take a collective's time. Those that make or free things have none
 * of their own in this model. */
static inline bool op_ends_collective(const struct op *op)
{
    return (op->kind == OP_COLLECTIVE_DONE || (op->kind == OP_COLLECTIVE && !op->request)) &&
           (op->collective < COLLECTIVE_CREATE || op->collective == COLLECTIVE_NEIGHBOUR);
}

/* Whether it costs the overhead of a message. */
static inline bool op_handles_message(const struct op *op)
{
    return op->kind == OP_SEND || op->kind == OP_RECV_DONE || (op->kind == OP_RECV && !op->request);
}

#endif
