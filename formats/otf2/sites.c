/* Makes the call tree of an archive: from poptrace's own property, from the texts of its version 1,
 * or from the calling contexts that Score-P defines when it unwinds or samples. */
#include "formats/model/definitions_codec.h"
#include "formats/otf2/definitions.h"

#include <string.h>

/* Gives whether the archive has that property. */
static bool read_own_tree(const struct raw_definitions *raw, struct call_tree *tree, bool *damaged)
{
    byte_array bytes = {0};
    FOR_EACH (const struct raw_definition, property, &raw->of[DEFINES_TREE_PROPERTY])
        if (strcmp(raw_definitions_string(raw, property->name), EXTENSION_CALL_TREE) == 0)
            *damaged |= !codec_from_hex(raw_definitions_string(raw, property->value), &bytes);
    struct codec_in in = {bytes.items, ARRAY_END(&bytes), false};
    bool is_there = bytes.count > 0;
    if (is_there)
        call_tree_get(&in, tree);
    *damaged |= in.failed;
    ARRAY_FREE(&bytes);
    return is_there;
}

static bool has_site_attribute(const struct definitions *definitions)
{
    FOR_EACH (const struct raw_definition, attribute, &definitions->raw.of[DEFINES_ATTRIBUTE])
        if (id_table_get(&definitions->attributes, (uint32_t)attribute->id) == ATTRIBUTE_SITE)
            return true;
    return false;
}

/* In poptrace's archives, all strings before the name of the site attribute stand for sites. */
static void map_site_strings(struct definitions *definitions, struct call_tree *tree, bool has_tree)
{
    const struct raw_definitions *raw = &definitions->raw;
    FOR_EACH (const struct raw_definition, string, &raw->of[DEFINES_STRING]) {
        const char *text = names_text(&raw->strings, string->value);
        if (has_tree ? string->id >= tree->sites.count
                     : strcmp(text, extension_attributes[ATTRIBUTE_SITE].name) == 0)
            break;
        uint32_t site = has_tree ? (uint32_t)string->id : 0;
        if (!has_tree && *text)
            site = call_tree_mark_call(tree,
                                       call_tree_add_site(tree, 0, call_tree_add_text(tree, text)));
        id_table_put(&definitions->sites, string->id, site);
    }
}

static uint32_t frame_of_context(const struct raw_definitions *raw,
                                 const struct raw_definition *region,
                                 const struct raw_definition *context, struct call_tree *tree)
{
    const struct raw_definition *line =
        raw_definitions_find(raw, DEFINES_SOURCE_LINE, context->value);
    const char *file = raw_definitions_string(raw, region->other >> 32);
    return call_tree_add_source(
        tree, &(struct frame_source){raw_definitions_string(raw, region->name), file,
                                     (uint32_t)region->other,
                                     line ? raw_definitions_string(raw, line->name) : file,
                                     line ? (uint32_t)line->value : 0, 0});
}

/* The context of an MPI call stands for the site that made it. A parent is defined before its
 * children, as OTF2 requires. */
static void map_contexts(struct definitions *definitions, struct call_tree *tree)
{
    const struct raw_definitions *raw = &definitions->raw;
    FOR_EACH (const struct raw_definition, context, &raw->of[DEFINES_CONTEXT]) {
        const struct raw_definition *region =
            raw_definitions_find(raw, DEFINES_REGION, context->name);
        uint32_t mapped = id_table_get(&definitions->regions, context->name),
                 parent = id_table_get(&definitions->contexts, (uint32_t)context->other);
        if (!region || mapped == NO_ID)
            continue;
        parent = parent == NO_ID ? 0 : parent;
        id_table_put(
            &definitions->contexts, context->id,
            definitions->mapped_regions.items[mapped].kind == STEP_ENTER
                ? call_tree_add_site(tree, parent, frame_of_context(raw, region, context, tree))
                : call_tree_mark_call(tree, parent));
    }
}

bool definitions_map_sites(struct definitions *definitions, struct trace *trace,
                           struct error *error)
{
    bool damaged = false, has_tree = read_own_tree(&definitions->raw, &trace->tree, &damaged);
    if (damaged)
        return FAIL(error, "its call tree is damaged");
    if (has_site_attribute(definitions))
        map_site_strings(definitions, &trace->tree, has_tree);
    map_contexts(definitions, &trace->tree);
    return true;
}
