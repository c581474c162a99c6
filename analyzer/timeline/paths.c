/* Builds the tree of the call paths that a timeline's events have. */
#include "analyzer/timeline/making.h"
#include "formats/model/site_text.h"

uint32_t path_add(struct making *making, uint32_t parent, const char *text)
{
    struct timeline *timeline = making->timeline;
    struct path_node node = {parent, names_add(&timeline->texts, text)};
    struct map_entry *known = map_place(&making->path_index, node.parent, node.text);
    if (!known->value) {
        map_fill(&making->path_index, known, timeline->paths.count);
        ARRAY_PUSH(&timeline->paths, node);
    }
    return (uint32_t)known->value;
}

uint32_t path_of_site(struct making *making, uint32_t site)
{
    const struct call_tree *tree = &making->trace->tree;
    ARRAY_EXTEND(&making->site_paths, tree->sites.count);
    uint32_t *paths = making->site_paths.items;
    id_array unknown = {0};
    for (uint32_t at = site; at && !paths[at]; at = tree->sites.items[at].parent)
        ARRAY_PUSH(&unknown, at);
    while (unknown.count) {
        const struct site *at = &tree->sites.items[unknown.items[--unknown.count]];
        paths[at - tree->sites.items] =
            path_add(making, paths[at->parent], frame_text(tree, at->frame).text);
    }
    ARRAY_FREE(&unknown);
    return paths[site];
}
