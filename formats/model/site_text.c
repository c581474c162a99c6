#include "formats/model/site_text.h"

#include "common/files.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

const char *file_short_name(const struct call_tree *tree, uint32_t file)
{
    enum { MOST_COMPARED = 1000 };
    const char *path = names_text(&tree->files, file), *start = path_name(path);
    size_t length = names_size(&tree->files, file), compared = 0;
    for (uint32_t other = (uint32_t)map_get(&tree->last_namesake, text_hash(start), 0);
         other && compared++ < MOST_COMPARED; other = tree->namesakes.items[other]) {
        const char *own = path + length, *first = names_text(&tree->files, other),
                   *theirs = first + names_size(&tree->files, other);
        while (other != file && own > path && theirs > first && *--own == *--theirs)
            continue;
        while (own > path && own[-1] != '/')
            own--;
        start = MINIMUM(start, own);
    }
    return start;
}

struct site_text function_location(const struct call_tree *tree, uint32_t id)
{
    const struct tree_function *function = &tree->functions.items[id];
    struct site_text result;
    if (function->line)
        TEXT_PRINT(result.text, "%s:%u", file_short_name(tree, function->file), function->line);
    else
        TEXT_PRINT(result.text, "%s", file_short_name(tree, function->file));
    return result;
}

bool function_lacks_symbol(const struct call_tree *tree, uint32_t function)
{
    const char *name = function_name_of(tree, function),
               *binary = path_name(names_text(&tree->files, tree->functions.items[function].file));
    return *binary && text_starts(name, binary) && text_starts(name + strlen(binary), "+0x");
}

static struct site_text frame_place(const struct call_tree *tree, const struct tree_frame *frame)
{
    const char *file = file_short_name(tree, frame->file);
    struct site_text place;
    if (frame->line)
        TEXT_PRINT(place.text, "%s:%u", file, frame->line);
    else if (frame->address)
        TEXT_PRINT(place.text, "%s+0x%" PRIx64, file, frame->address);
    else
        TEXT_PRINT(place.text, "%s", file);
    return place;
}

struct site_text frame_text(const struct call_tree *tree, uint32_t id)
{
    const struct tree_frame *frame = &tree->frames.items[id];
    const char *name = function_name_of(tree, frame->function);
    struct site_text result, place = frame_place(tree, frame);
    if (*place.text && !function_lacks_symbol(tree, frame->function))
        TEXT_PRINT(result.text, "%.700s (%s)", name, place.text);
    else
        TEXT_PRINT(result.text, "%s", frame->line || frame->address ? place.text : name);
    return result;
}

struct site_text site_text(const struct call_tree *tree, uint32_t site)
{
    const struct site *sites = tree->sites.items;
    uint32_t partings[MAX_CALL_DEPTH];
    size_t count = 0;
    uint64_t key = 0;
    for (uint32_t at = site, above; (above = site_caller(tree, at)); at = above) {
        key = site_inner_key(key, sites[at].frame);
        if (map_get(&tree->callers, key, 0) == MANY_CALLERS)
            partings[count++] = sites[above].frame;
    }
    if (!count)
        return frame_text(tree, sites[site].frame);
    struct site_text result;
    TEXT_PRINT(result.text, "%.400s via %.300s", frame_text(tree, partings[0]).text,
               frame_text(tree, sites[site].frame).text);
    for (size_t i = 1; i < count; i++) {
        const struct tree_frame *frame = &tree->frames.items[partings[i]];
        bool is_brief = i + 1 < count && (frame->line || frame->address);
        size_t length = strlen(result.text);
        text_print(result.text + length, sizeof result.text - length, "%s%s",
                   i == 1 ? " under " : ", ",
                   is_brief ? frame_place(tree, frame).text : frame_text(tree, partings[i]).text);
    }
    return result;
}

uint32_t site_first_parting(const struct call_tree *tree, uint32_t site)
{
    uint64_t key = 0;
    for (uint32_t above; (above = site_caller(tree, site)); site = above) {
        key = site_inner_key(key, tree->sites.items[site].frame);
        if (map_get(&tree->callers, key, 0) == MANY_CALLERS)
            return above;
    }
    return 0;
}

uint64_t site_hash(const struct call_tree *tree, uint32_t site)
{
    uint64_t hash = text_hash(frame_text(tree, tree->sites.items[site].frame).text);
    while ((site = tree->sites.items[site].parent))
        hash = hash_pair(hash, text_hash(function_name_of(tree, site_function(tree, site))));
    return hash;
}

char *site_path(const struct call_tree *tree, uint32_t site)
{
    uint32_t frames[MAX_CALL_DEPTH];
    size_t count = 0;
    byte_array path = {0};
    for (; site; site = tree->sites.items[site].parent)
        frames[count++] = tree->sites.items[site].frame;
    while (count-- > 0) {
        struct site_text frame = frame_text(tree, frames[count]);
        bytes_append(&path, frame.text, strlen(frame.text));
        bytes_append(&path, " > ", count ? 3 : 0);
    }
    ARRAY_PUSH(&path, 0);
    return (char *)path.items;
}
