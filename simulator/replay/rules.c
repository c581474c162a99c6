#include "simulator/replay/rules.h"

static enum need rule_for_send(const struct rules *rules, const struct op *op)
{
    if (rules->set == RULES_PHYSICAL || op->mode & (MODE_BUFFERED | MODE_DETACHED | MODE_SIGNAL))
        return NEED_NOTHING;
    bool large = op->bytes >= rules->eager_limit_bytes;
    if (rules->set == RULES_DIMEMAS)
        return large && !op->request ? NEED_ALWAYS : NEED_NOTHING;
    return large || op->mode & MODE_SYNCHRONOUS ? NEED_IF_ENTERED : NEED_NOTHING;
}

enum need rule_for_message(const struct rules *rules, const struct op *op)
{
    if (op->kind == OP_SEND)
        return rule_for_send(rules, op);
    if (op->mode & MODE_DETACHED)
        return NEED_NOTHING;
    if (op->mode & MODE_SIGNAL)
        return rules->set == RULES_CAUSAL ? NEED_IF_ENTERED : NEED_NOTHING;
    if (op->kind == OP_PROBE)
        return op->mode & MODE_PROBED && rules->set != RULES_DIMEMAS ? NEED_ALWAYS : NEED_NOTHING;
    return op->kind == OP_RECV ? NEED_ALWAYS : NEED_NOTHING;
}

static const struct collective_rule nothing = {NEED_NOTHING, WHOM_ALL};

static struct collective_rule causal(const struct op *op, bool is_root)
{
    if (collective_is_one_to_all(op->collective))
        return is_root || op->peer == PEER_NONE
                   ? nothing
                   : (struct collective_rule){NEED_IF_ENTERED, WHOM_ROOT};
    if (collective_is_all_to_one(op->collective) && !is_root)
        return nothing;
    if (op->collective == COLLECTIVE_SCAN || op->collective == COLLECTIVE_EXSCAN)
        return (struct collective_rule){NEED_IF_ENTERED, WHOM_LOWER};
    return (struct collective_rule){
        NEED_IF_ENTERED, op->collective == COLLECTIVE_NEIGHBOUR ? WHOM_SOURCES : WHOM_ALL};
}

static struct collective_rule dimemas(const struct op *op, bool is_root)
{
    switch (op->collective) {
    case COLLECTIVE_CREATE:
    case COLLECTIVE_DESTROY:
    case COLLECTIVE_SYNC:
        return nothing;
    case COLLECTIVE_REDUCE:
    case COLLECTIVE_NEIGHBOUR:
        return causal(op, is_root);
    default:
        return (struct collective_rule){NEED_ALWAYS, WHOM_ALL};
    }
}

/* A collective that receives no data may return at once. So may the variants with a count for each
 * peer, such as Alltoallv, since the count for a given peer may be zero. */
static struct collective_rule physical(const struct op *op, bool is_root)
{
    switch (op->collective) {
    case COLLECTIVE_BARRIER:
        return (struct collective_rule){NEED_ALWAYS, WHOM_ALL};
    case COLLECTIVE_ALLREDUCE:
    case COLLECTIVE_ALLGATHER:
    case COLLECTIVE_ALLTOALL:
    case COLLECTIVE_REDUCE:
    case COLLECTIVE_GATHER:
    case COLLECTIVE_BCAST:
    case COLLECTIVE_SCATTER: {
        struct collective_rule rule = causal(op, is_root);
        rule.need =
            rule.need != NEED_NOTHING && op->received_bytes > 0 ? NEED_ALWAYS : NEED_NOTHING;
        return rule;
    }
    default:
        return nothing;
    }
}

struct collective_rule rule_for_collective(const struct rules *rules, const struct op *op,
                                           int32_t rank, bool intercomm)
{
    bool is_root = op->peer == rank;
    if (op->mode & MODE_DETACHED)
        return nothing;
    if (rules->set == RULES_CAUSAL) {
        struct collective_rule required =
            rules->checks && !intercomm ? physical(op, is_root) : nothing;
        return required.need == NEED_ALWAYS ? required : causal(op, is_root);
    }
    if (rules->set == RULES_DIMEMAS)
        return dimemas(op, is_root);
    return intercomm ? nothing : physical(op, is_root);
}
