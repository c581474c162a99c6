#include "formats/model/function_tree.h"

struct function_tree function_tree_new(const struct trace *trace)
{
    struct function_tree tree = {.trace = trace};
    ARRAY_EXTEND(&tree.nodes, 1);
    return tree;
}

void function_tree_free(struct function_tree *tree)
{
    ARRAY_FREE(&tree->nodes);
    ARRAY_FREE(&tree->recent);
    ARRAY_FREE(&tree->node_of_site);
    ARRAY_FREE(&tree->known_sites);
    map_free(&tree->index);
}

void function_tree_clear(struct function_tree *tree)
{
    FOR_EACH (const uint32_t, site, &tree->known_sites)
        tree->node_of_site.items[*site] = 0;
    tree->nodes.items[0] = (struct function_node){0};
    tree->nodes.count = 1;
    tree->recent.count = tree->known_sites.count = 0;
    map_clear(&tree->index);
}

uint32_t function_tree_child(struct function_tree *tree, uint32_t parent, uint32_t function)
{
    if (tree->nodes.items[parent].function == function)
        return parent;
    struct map_entry *entry = map_place(&tree->index, parent, function);
    if (!entry->value) {
        map_fill(&tree->index, entry, tree->nodes.count);
        ARRAY_PUSH(&tree->nodes, (struct function_node){parent, function});
    }
    return (uint32_t)entry->value;
}

uint32_t function_tree_node_of(struct function_tree *tree, uint32_t site)
{
    const struct call_tree *sites = &tree->trace->tree;
    uint32_t unknown[MAX_CALL_DEPTH];
    size_t count = 0;
    ARRAY_EXTEND(&tree->node_of_site, sites->sites.count);
    for (; site && !tree->node_of_site.items[site]; site = sites->sites.items[site].parent)
        unknown[count++] = site;
    uint32_t node = tree->node_of_site.items[site];
    while (count-- > 0) {
        tree->node_of_site.items[unknown[count]] = node =
            function_tree_child(tree, node, site_function(sites, unknown[count]));
        if (node)
            ARRAY_PUSH(&tree->known_sites, unknown[count]);
    }
    return node;
}

void function_tree_add_time(struct function_tree *tree, uint32_t id, struct sampled_time time)
{
    struct function_node *node = &tree->nodes.items[id];
    if (time.time_ns <= 0)
        return;
    if (node->recent.time_ns == 0)
        ARRAY_PUSH(&tree->recent, id);
    sampled_time_add(&node->own, time);
    sampled_time_add(&node->recent, time);
}

void function_tree_forget_recent(struct function_tree *tree)
{
    FOR_EACH (const uint32_t, node, &tree->recent)
        tree->nodes.items[*node].recent = (struct sampled_time){0};
    tree->recent.count = 0;
}

static bool has_regions(const struct trace *trace)
{
    for (size_t i = 1; i < trace->routines.count; i++)
        if (trace->routines.items[i].role == ROLE_REGION)
            return true;
    return false;
}

const char *function_tree_name(const struct function_tree *tree, uint32_t function)
{
    const struct trace *trace = tree->trace;
    if (!function)
        return !trace->totals && !trace_samples(trace) && has_regions(trace)
                   ? "(outside all regions)"
                   : "(no samples)";
    if (function == function_of_unkept(trace))
        return "(other functions)";
    return function < trace->tree.functions.count
               ? function_name_of(&trace->tree, function)
               : names_text(&trace->routine_names, function - trace->tree.functions.count);
}

char *function_tree_path(const struct function_tree *tree, uint32_t node, const char *separator,
                         const char *banned)
{
    id_array functions = {0};
    byte_array path = {0};
    do
        ARRAY_PUSH(&functions, tree->nodes.items[node].function);
    while ((node = tree->nodes.items[node].parent));
    while (functions.count-- > 0) {
        for (const char *at = function_tree_name(tree, functions.items[functions.count]); *at; at++)
            ARRAY_PUSH(&path, strchr(banned, *at) ? '_' : (uint8_t)*at);
        bytes_append(&path, separator, functions.count ? strlen(separator) : 0);
    }
    ARRAY_FREE(&functions);
    ARRAY_PUSH(&path, 0);
    return (char *)path.items;
}
