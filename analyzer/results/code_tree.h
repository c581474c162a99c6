/* The functions of the application as a tree of call paths, without lines. Functions of the system
 * and of numerical libraries are left out, so that their time is their caller's. A tree holds its
 * own names: it outlives the trace, and can be compared with that of another run. */
#ifndef ANALYZER_RESULTS_CODE_TREE_H
#define ANALYZER_RESULTS_CODE_TREE_H

#include "common/names.h"

struct code_node {
    uint32_t parent;
    uint32_t name, source; /* in `texts`; the second is "solve.c:12", or empty */
    bool has_symbol;
};

/* Node 0 is the root, and has an empty name. Children come after their parents. */
struct code_tree {
    struct code_node *items;
    size_t count, capacity;
    struct names texts;
    struct map index;        /* from (parent, name) to the node */
    struct map node_of_site; /* + 1; for the trace that the tree was made from */
    bool has_other_code;     /* some nodes lie outside the focus, and so have no time */
};

static inline const char *code_name(const struct code_tree *tree, uint32_t node)
{
    return names_text(&tree->texts, tree->items[node].name);
}

static inline bool code_is_within(const struct code_tree *tree, uint32_t node, uint32_t outer)
{
    while (node > outer)
        node = tree->items[node].parent;
    return node == outer;
}

static inline void code_tree_free(struct code_tree *tree)
{
    ARRAY_FREE(tree);
    names_free(&tree->texts);
    map_free(&tree->index);
    map_free(&tree->node_of_site);
}

#endif
