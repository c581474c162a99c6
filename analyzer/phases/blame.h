/* Finds the function in which an excess of time lies, such as the time that some ranks compute
 * longer than the others. doc/findings.md gives the method. */
#ifndef ANALYZER_PHASES_BLAME_H
#define ANALYZER_PHASES_BLAME_H

#include "analyzer/results/code_tree.h"

/* Of one node of a code tree, with all that it calls. */
struct node_excess {
    double time_ns; /* in the whole run */
    double excess_ns;
    double variance; /* of the excess, as it is estimated from samples */
};

struct blame {
    uint32_t named; /* the function to change; 0 if none is known */
    uint32_t inner; /* what that calls to do the work, or the same */
    /* The fault is all the excess within this node. It is `inner` or a caller of it: the excess
     * beside `inner` may be chance, or may be as great in proportion and so have the same cause. */
    uint32_t covered;
    uint32_t
        isolated; /* the innermost node that is far more uneven than the code beside it, or 0 */
};

/* `nodes` has an entry for each node of the tree. */
struct blame blame_find(const struct code_tree *tree, const struct node_excess *nodes);

/* Takes the excess within that node out, so that the next search finds another. */
void blame_remove(const struct code_tree *tree, struct node_excess *nodes, uint32_t node);

/* The function that has most of the excess, however it is spread. For naming a phase, whose excess
 * is its time. */
uint32_t blame_largest(const struct code_tree *tree, const struct node_excess *nodes);

/* The function to name for a cost of MPI calls, which is the excess. */
uint32_t blame_caller(const struct code_tree *tree, const struct node_excess *nodes);

#endif
