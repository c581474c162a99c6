#include "formats/model/call_tree.h"

#include "common/files.h"
#include "common/text.h"

#include <string.h>

void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){0};
    names_add(&tree->names, "");
    call_tree_add_file(tree, "");
    ARRAY_EXTEND(&tree->functions, 1);
    ARRAY_EXTEND(&tree->frames, 1);
    ARRAY_EXTEND(&tree->sites, 1);
}

void call_tree_free(struct call_tree *tree)
{
    names_free(&tree->names);
    names_free(&tree->files);
    ARRAY_FREE(&tree->functions);
    ARRAY_FREE(&tree->frames);
    ARRAY_FREE(&tree->sites);
    ARRAY_FREE(&tree->namesakes);
    struct map *const maps[] = {&tree->function_index, &tree->frame_index, &tree->site_index,
                                &tree->last_namesake, &tree->callers};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
}

uint32_t call_tree_add_file(struct call_tree *tree, const char *path)
{
    uint32_t file = names_add(&tree->files, path);
    if (file == tree->namesakes.count) {
        struct map_entry *last = map_place(&tree->last_namesake, text_hash(path_name(path)), 0);
        ARRAY_PUSH(&tree->namesakes, (uint32_t)last->value);
        if (file)
            map_fill(&tree->last_namesake, last, file);
    }
    return file;
}

uint32_t call_tree_add_function(struct call_tree *tree, struct tree_function function)
{
    struct map_entry *entry = map_place(&tree->function_index, function.name, function.file);
    uint32_t first_line = tree->functions.items[entry->value].line;
    if (first_line && function.line && first_line != function.line)
        entry = map_place(&tree->function_index, function.name,
                          (uint64_t)function.line << 32 | function.file);
    if (!entry->value) {
        map_fill(&tree->function_index, entry, tree->functions.count);
        ARRAY_PUSH(&tree->functions, function);
    }
    uint32_t *line = &tree->functions.items[entry->value].line;
    *line = *line ? *line : function.line;
    return (uint32_t)entry->value;
}

uint32_t call_tree_add_frame(struct call_tree *tree, struct tree_frame frame)
{
    frame.address = frame.line ? 0 : frame.address & (UINT64_MAX >> 1);
    struct map_entry *entry =
        map_place(&tree->frame_index, (uint64_t)frame.function << 32 | frame.file,
                  frame.line ? UINT64_C(1) << 63 | frame.line : frame.address);
    if (!entry->value) {
        map_fill(&tree->frame_index, entry, tree->frames.count);
        ARRAY_PUSH(&tree->frames, frame);
    }
    return (uint32_t)entry->value;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

uint32_t call_tree_add_source(struct call_tree *tree, const struct frame_source *source)
{
    struct tree_function function = {names_add(&tree->names, or_empty(source->function)),
                                     call_tree_add_file(tree, or_empty(source->function_file)),
                                     source->function_line};
    struct tree_frame frame = {call_tree_add_function(tree, function), 0, source->line,
                               source->address};
    frame.file = call_tree_add_file(tree, or_empty(source->file));
    return call_tree_add_frame(tree, frame);
}

uint32_t call_tree_add_text(struct call_tree *tree, const char *text)
{
    char *copy = allocated(strdup(text)), *open = strrchr(copy, '(');
    struct frame_source source = {.function = copy};
    if (open && open > copy + 1 && open[-1] == ' ' && open[1] != ')' && text_ends(open, ")") &&
        !strchr(open, '/')) {
        open[strlen(open) - 1] = open[-1] = '\0';
        source.file = open + 1;
    }
    uint32_t frame = call_tree_add_source(tree, &source);
    free(copy);
    return frame;
}

uint32_t call_tree_add_site(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
    parent = tree->sites.items[parent].depth < MAX_CALL_DEPTH ? parent : 0;
    struct map_entry *entry = map_place(&tree->site_index, parent, frame);
    if (!entry->value) {
        struct site site = {parent, frame, (uint16_t)(tree->sites.items[parent].depth + 1), false};
        map_fill(&tree->site_index, entry, tree->sites.count);
        ARRAY_PUSH(&tree->sites, site);
    }
    return (uint32_t)entry->value;
}

uint32_t call_tree_mark_call(struct call_tree *tree, uint32_t site)
{
    enum { COMPARED_FRAMES = 24 };
    struct site *sites = tree->sites.items;
    if (!site || sites[site].makes_call)
        return site;
    sites[site].makes_call = true;
    uint64_t key = 0;
    for (uint32_t at = site, above, level = 0;
         (above = site_caller(tree, at)) && level < COMPARED_FRAMES; at = above, level++) {
        uint32_t caller = sites[above].frame;
        key = site_inner_key(key, sites[at].frame);
        struct map_entry *entry = map_place(&tree->callers, key, 0);
        map_fill(&tree->callers, entry,
                 !entry->value || entry->value == caller ? caller : MANY_CALLERS);
    }
    return site;
}
