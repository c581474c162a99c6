#include "analyzer/profile/tree_rows.h"

#include <limits.h>

struct branch {
    uint32_t node, parent;
    struct tree_row row;
};

/* Siblings come together, the smallest first. */
static int by_parent(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    return a->row.inclusive.time_ns != b->row.inclusive.time_ns
               ? COMPARE(a->row.inclusive.time_ns, b->row.inclusive.time_ns)
               : strcmp(b->row.name, a->row.name);
}

void tree_rows_make(const struct function_tree *tree, struct profile *profile)
{
    const double least_share = 0.001;
    struct sampled_time *inclusive = allocate(tree->nodes.count, sizeof *inclusive);
    uint32_t *first_child = allocate(tree->nodes.count, sizeof *first_child); /* its index + 1 */
    ARRAY(struct branch) branches = {0}, due = {0};
    for (uint32_t i = (uint32_t)tree->nodes.count; i-- > 1;) {
        const struct function_node *node = &tree->nodes.items[i];
        sampled_time_add(&inclusive[i], node->own);
        sampled_time_add(&inclusive[node->parent], inclusive[i]);
        if (inclusive[i].time_ns >= least_share * profile->code.all.time_ns)
            ARRAY_PUSH(
                &branches,
                (struct branch){i,
                                node->parent,
                                {profile_keep(profile, function_tree_name(tree, node->function)), 0,
                                 inclusive[i], node->own}});
    }
    ARRAY_SORT(&branches, by_parent);
    for (uint32_t i = (uint32_t)branches.count; i > 0; i--)
        first_child[branches.items[i - 1].parent] = i;
    for (struct branch at = {.row.depth = UINT_MAX};; at = due.items[--due.count]) {
        if (at.node)
            ARRAY_PUSH(&profile->code.tree, at.row);
        for (size_t i = (size_t)first_child[at.node] - 1;
             i < branches.count && branches.items[i].parent == at.node; i++) {
            branches.items[i].row.depth = at.row.depth + 1;
            ARRAY_PUSH(&due, branches.items[i]);
        }
        if (!due.count)
            break;
    }
    ARRAY_FREE(&branches);
    ARRAY_FREE(&due);
    free(inclusive);
    free(first_child);
}
