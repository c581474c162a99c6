#include "formats/journal/sites.h"

#include "common/text.h"
#include "formats/journal/frame_codec.h"
#include "formats/model/number.h"

struct site_walk {
    site_visitor *visit;
    void *context;
    id_array modules;
    ARRAY(const char *) named_frames;
    uint32_t count; /* of the sites so far, with site 0 */
};

static void take(struct site_walk *walk, struct journal_site site)
{
    walk->visit(walk->context, &site);
    walk->count++;
}

static bool take_sites(struct site_walk *walk, const struct journal_definition *chunk)
{
    const uint8_t *at = (const uint8_t *)chunk->data, *end = at + chunk->size;
    for (uint32_t i = 0; i < chunk->id; i++) {
        uint64_t head = number_get(&at), back = number_get(&at), source = head >> SITE_SOURCE_SHIFT;
        bool is_named = head & SITE_IS_NAMED;
        if (back - 1 >= walk->count ||
            source >= (is_named ? walk->named_frames.count : walk->modules.count))
            return false;
        struct journal_site site = {.parent = walk->count - (uint32_t)back,
                                    .code.role = head & SITE_ROLE_MASK};
        if (is_named) {
            site.text = walk->named_frames.items[source];
        } else {
            site.code.module = walk->modules.items[source];
            site.code.address = number_get(&at);
            site.code.function = site.code.address - number_get(&at);
        }
        if (at > end)
            return false;
        take(walk, site);
    }
    return true;
}

static bool take_site_of_version_1(struct site_walk *walk, const struct journal_definition *chunk)
{
    uint64_t address;
    if (chunk->size != sizeof address || chunk->id >= walk->modules.count)
        return false;
    memcpy(&address, chunk->data, sizeof address);
    take(walk, (struct journal_site){
                   .code = {walk->modules.items[chunk->id], SITE_CALL, address, address}});
    return true;
}

bool journal_visit_sites(const struct journal *journal, struct symbols *symbols,
                         site_visitor *visit, void *context)
{
    struct site_walk walk = {.visit = visit, .context = context, .count = 1};
    bool valid = true;
    for (size_t i = 0; valid && i < journal->definitions.count; i++) {
        const struct journal_definition *chunk = &journal->definitions.items[i];
        if (chunk->type == CHUNK_MODULE)
            ARRAY_PUSH(&walk.modules,
                       symbols_add_module(symbols, chunk->data, chunk->size, chunk->id));
        else if (chunk->type == CHUNK_NAMED_FRAME)
            ARRAY_PUSH(&walk.named_frames, chunk->data);
        else if (chunk->type == CHUNK_SITES)
            valid = take_sites(&walk, chunk);
        else if (chunk->type == CHUNK_SITE)
            valid = take_site_of_version_1(&walk, chunk);
        else if (chunk->type == CHUNK_SITE_TEXT)
            take(&walk, (struct journal_site){.text = chunk->data, .code.role = SITE_CALL});
    }
    ARRAY_FREE(&walk.modules);
    ARRAY_FREE(&walk.named_frames);
    return valid;
}

/* Appends a run to merger->frames. A text without fields is from before version 3. */
static void add_frames(struct site_merger *merger, const char *text)
{
    char *copy = allocated(strdup(text)), *at = copy;
    if (*text && !strchr(text, FIELD_END))
        ARRAY_PUSH(&merger->frames, call_tree_add_text(merger->tree, text));
    for (struct frame_source frame; frame_decode(&at, &frame);)
        ARRAY_PUSH(&merger->frames, call_tree_add_source(merger->tree, &frame));
    ARRAY_PUSH(&merger->frames, 0);
    free(copy);
}

static const uint32_t *frames_of(struct site_merger *merger, const struct journal_site *site)
{
    struct map_entry *entry =
        site->text
            ? map_place(&merger->frames_of_address, NO_ID, text_hash(site->text))
            : map_place(&merger->frames_of_address, site->code.module, code_key(&site->code));
    if (!entry->value) {
        map_fill(&merger->frames_of_address, entry, merger->frames.count + 1);
        add_frames(merger, site->text
                               ? site->text
                               : symbols_describe(&merger->symbols, &site->code, &(bool){0}));
    }
    return &merger->frames.items[entry->value - 1];
}

/* clang makes a function such as ".omp_outlined." of the body of an OpenMP construct. Users know
 * that code as part of the function around it. */
static uint32_t rename_if_outlined(struct call_tree *tree, uint32_t parent, uint32_t id)
{
    struct tree_frame frame = tree->frames.items[id];
    if (!parent || !text_starts(function_name_of(tree, frame.function), ".omp"))
        return id;
    frame.function = site_function(tree, parent);
    return call_tree_add_frame(tree, frame);
}

static void merge_site(void *context, const struct journal_site *given)
{
    struct site_merger *merger = context;
    uint32_t site = merger->sites->items[given->parent];
    for (const uint32_t *frame = frames_of(merger, given); *frame; frame++)
        site =
            call_tree_add_site(merger->tree, site, rename_if_outlined(merger->tree, site, *frame));
    if (given->code.role == SITE_CALL)
        call_tree_mark_call(merger->tree, site);
    ARRAY_PUSH(merger->sites, site);
}

bool site_merger_add(struct site_merger *merger, const struct journal *journal, id_array *sites)
{
    merger->sites = sites;
    ARRAY_PUSH(sites, 0);
    return journal_visit_sites(journal, &merger->symbols, merge_site, merger);
}

void site_merger_free(struct site_merger *merger)
{
    symbols_free(&merger->symbols);
    map_free(&merger->frames_of_address);
    ARRAY_FREE(&merger->frames);
}
