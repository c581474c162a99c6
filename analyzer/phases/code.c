#include "analyzer/phases/code.h"

#include "common/text.h"
#include "formats/model/site_text.h"

struct code_tree code_tree_new(void)
{
    struct code_tree code = {0};
    ARRAY_EXTEND(&code, 1);
    names_add(&code.texts, "");
    return code;
}

/* A function that calls itself stays one node. */
static uint32_t child_of(struct code_tree *code, uint32_t parent, const char *name,
                         const char *source, bool has_symbol)
{
    uint32_t id = names_add(&code->texts, name);
    if (code->items[parent].name == id)
        return parent;
    struct map_entry *entry = map_place(&code->index, parent, id);
    if (!entry->value) {
        map_fill(&code->index, entry, code->count);
        ARRAY_PUSH(code,
                   (struct code_node){parent, id, names_add(&code->texts, source), has_symbol});
    }
    return (uint32_t)entry->value;
}

uint32_t code_node_of_site(struct code_tree *code, const struct trace *trace, uint32_t site)
{
    const struct call_tree *tree = &trace->tree;
    uint32_t unknown[MAX_CALL_DEPTH];
    size_t count = 0;
    for (; site && !map_get(&code->node_of_site, site, 0); site = tree->sites.items[site].parent)
        unknown[count++] = site;
    uint32_t node = site ? (uint32_t)map_get(&code->node_of_site, site, 0) - 1 : 0;
    while (count-- > 0) {
        uint32_t function = site_function(tree, unknown[count]);
        if (!function_is_foreign(tree, function))
            node = child_of(
                code, node, function_name_of(tree, function),
                tree->functions.items[function].line ? function_location(tree, function).text : "",
                !function_lacks_symbol(tree, function));
        map_put(&code->node_of_site, unknown[count], 0, (uint64_t)node + 1);
    }
    return node;
}

uint32_t code_node_of_region(struct code_tree *code, const struct trace *trace, uint32_t routine)
{
    return child_of(code, 0, names_text(&trace->routine_names, routine), "", true);
}

static bool is_on_path(const struct code_tree *code, uint32_t node, uint32_t name)
{
    while (node && code->items[node].name != name)
        node = code->items[node].parent;
    return node != 0;
}

/* Paths may be cut off at the top, so they are compared by their names. */
uint32_t code_node_between(struct code_tree *code, const struct trace *trace, place_id before,
                           place_id after)
{
    const struct call_tree *tree = &trace->tree;
    uint32_t from = code_node_of_site(code, trace, place_site(before)), entered = 0, shared = 0;
    if (place_kind(before) == STEP_ENTER && !place_site(after))
        return from;
    uint32_t to = code_node_of_site(code, trace, site_beyond_wrappers(tree, place_site(after)));
    for (; to; to = code->items[to].parent) {
        if (!is_on_path(code, from, code->items[to].name)) {
            entered = to;
        } else if (entered) {
            shared = to;
            break;
        } else if (!shared) {
            shared = to;
        }
    }
    /* Without its callers, the function that makes the call is most likely a wrapper. */
    return entered && tree->sites.items[place_site(after)].depth > 1 ? entered : shared;
}

uint32_t *code_tree_match(const struct code_tree *code, const struct code_tree *other)
{
    uint32_t *matches = allocate(code->count, sizeof *matches);
    for (uint32_t node = 1; node < code->count; node++) {
        uint64_t found = map_get(&other->index, matches[code->items[node].parent],
                                 names_find(&other->texts, code_name(code, node)));
        matches[node] = found ? (uint32_t)found : NO_ID;
    }
    return matches;
}

struct place_text code_text(const struct code_tree *code, uint32_t node)
{
    const char *source = names_text(&code->texts, code->items[node].source);
    struct place_text text;
    TEXT_PRINT(text.text, "%.300s%s%.200s%s", code_name(code, node), *source ? " (" : "", source,
               *source ? ")" : "");
    return text;
}
