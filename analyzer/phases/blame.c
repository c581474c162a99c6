#include "analyzer/phases/blame.h"

#include <math.h>

/* A function with that much of the run, such as the time loop, tells nothing. */
#define BROAD_SHARE 0.8
/* One with that much, such as a solver, tells less than a callee that has most of its excess. */
#define LARGE_SHARE 0.65

struct children {
    uint32_t largest;
    double excess_ns; /* of all */
};

static struct children children_of(const struct code_tree *tree, const struct node_excess *nodes,
                                   uint32_t parent)
{
    struct children children = {0};
    for (uint32_t node = parent + 1; node < tree->count; node++) {
        if (tree->items[node].parent != parent)
            continue;
        children.excess_ns += nodes[node].excess_ns;
        if (nodes[node].excess_ns > (children.largest ? nodes[children.largest].excess_ns : 0))
            children.largest = node;
    }
    return children;
}

static bool is_broad(const struct node_excess *nodes, uint32_t node)
{
    return nodes[node].time_ns > BROAD_SHARE * nodes[0].time_ns;
}

/* Whether the child has far more of its parent's excess than its share of the time explains, by
 * more than so many standard errors. */
static bool is_concentrated(const struct node_excess *parent, const struct node_excess *child,
                            double errors)
{
    double share = child->time_ns / parent->time_ns;
    return child->excess_ns * (1 - share) > 2 * (parent->excess_ns - child->excess_ns) * share &&
           child->excess_ns - share * parent->excess_ns > errors * sqrt(child->variance);
}

/* Whether so little of the parent's excess lies beside the child that the child stands for it. */
static bool stands_for(const struct node_excess *nodes, uint32_t node,
                       const struct node_excess *child)
{
    const struct node_excess *parent = &nodes[node];
    double most_share = parent->time_ns > LARGE_SHARE * nodes[0].time_ns ? 0.4 : 0.15;
    /* Where little time lies beside it, one sample there weighs much. */
    double chance_ns = child->time_ns > 0.85 * parent->time_ns ? 2 * sqrt(child->variance) : 0;
    return is_broad(nodes, node) ||
           parent->excess_ns - child->excess_ns <= most_share * parent->excess_ns + chance_ns;
}

/* Whether the node's function also runs for notably long outside its caller. */
static bool is_shared(const struct code_tree *tree, const struct node_excess *nodes, uint32_t node)
{
    double elsewhere_ns = 0;
    for (uint32_t other = 1; other < tree->count; other++)
        if (tree->items[other].name == tree->items[node].name &&
            !code_is_within(tree, other, tree->items[node].parent) &&
            !code_is_within(tree, node, other))
            elsewhere_ns +=
                tree->has_other_code && nodes[other].time_ns == 0 ? INFINITY : nodes[other].time_ns;
    return elsewhere_ns > 0.1 * nodes[node].time_ns;
}

/* Goes up from a function that has other callers, or no symbol, to one that a user would know. */
static uint32_t distinct_caller(const struct code_tree *tree, const struct node_excess *nodes,
                                uint32_t node)
{
    while (tree->items[node].parent && is_shared(tree, nodes, node))
        node = tree->items[node].parent;
    uint32_t named = node;
    while (named && !tree->items[named].has_symbol)
        named = tree->items[named].parent;
    return named && (named == node || !is_broad(nodes, named)) ? named : node;
}

struct blame blame_find(const struct code_tree *tree, const struct node_excess *nodes)
{
    struct blame blame = {0};
    for (;;) {
        struct children children = children_of(tree, nodes, blame.inner);
        const struct node_excess *parent = &nodes[blame.inner], *child = &nodes[children.largest];
        double rest_ns = parent->excess_ns - child->excess_ns;
        if (!children.largest || child->excess_ns < 0.2 * nodes[blame.covered].excess_ns ||
            child->excess_ns < 1.5 * sqrt(child->variance) ||
            child->excess_ns < parent->excess_ns - children.excess_ns)
            break;
        bool concentrated = is_concentrated(parent, child, 1.5);
        if (!concentrated && !stands_for(nodes, blame.inner, child))
            break;
        if (is_concentrated(parent, child, 2.5) && fabs(rest_ns) > 0.1 * parent->excess_ns &&
            fabs(rest_ns) > 2.5 * sqrt(child->variance))
            blame.covered = children.largest;
        blame.isolated = concentrated ? children.largest : blame.isolated;
        blame.inner = children.largest;
    }
    blame.named = distinct_caller(tree, nodes, blame.inner);
    return blame;
}

void blame_remove(const struct code_tree *tree, struct node_excess *nodes, uint32_t node)
{
    double excess_ns = nodes[node].excess_ns;
    for (uint32_t other = 0; other < tree->count; other++)
        if (code_is_within(tree, other, node))
            nodes[other].excess_ns = 0;
        else if (code_is_within(tree, node, other))
            nodes[other].excess_ns -= excess_ns;
}

uint32_t blame_largest(const struct code_tree *tree, const struct node_excess *nodes)
{
    uint32_t node = 0;
    for (;;) {
        struct children children = children_of(tree, nodes, node);
        double excess_ns = nodes[children.largest].excess_ns;
        if (!children.largest ||
            excess_ns < (is_broad(nodes, node) ? 0.2 : 0.5) * nodes[0].excess_ns ||
            excess_ns < nodes[node].excess_ns - children.excess_ns)
            return distinct_caller(tree, nodes, node);
        node = children.largest;
    }
}

/* Of the calls that the function makes itself, on all of its paths. */
static double own_excess_ns(const struct code_tree *tree, const struct node_excess *nodes,
                            uint32_t name)
{
    double excess_ns = 0;
    for (uint32_t node = 1; node < tree->count; node++)
        excess_ns += ((tree->items[node].name == name) -
                      (tree->items[tree->items[node].parent].name == name)) *
                     nodes[node].excess_ns;
    return excess_ns;
}

uint32_t blame_caller(const struct code_tree *tree, const struct node_excess *nodes)
{
    uint32_t node = 0;
    for (struct children children;
         (children = children_of(tree, nodes, node)).largest &&
         nodes[children.largest].excess_ns >= nodes[node].excess_ns - children.excess_ns;)
        node = children.largest;
    /* A function whose calls are costly under several callers is itself at fault. One that other
     * callers use at little cost is a wrapper. */
    while (tree->items[node].parent &&
           nodes[node].excess_ns > 0.7 * own_excess_ns(tree, nodes, tree->items[node].name)) {
        bool is_wrapper = false;
        for (uint32_t other = 1; other < tree->count; other++)
            is_wrapper |= tree->items[other].name == tree->items[node].name &&
                          tree->items[tree->items[other].parent].name !=
                              tree->items[tree->items[node].parent].name;
        if (!is_wrapper || !tree->items[tree->items[node].parent].parent)
            break;
        node = tree->items[node].parent;
    }
    return node;
}
