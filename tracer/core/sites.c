#include "tracer/core/sites.h"

#include "common/text.h"

enum { MOST_NAMED_FRAMES = 1 << 16, SITE_RECORD_BYTES = 5 * NUMBER_BYTES };

static struct names named_frames;
static id_array journal_ids; /* of those, + 1 */
static uint32_t defined_frames;
static struct map site_of_frame;
static uint32_t site_count, sites_of_samples;
static bool has_failed; /* a definition is lost, so later numbers would be wrong */

/* The records of the sites that are not yet in the journal. */
static uint8_t unsaved[JOURNAL_MAX_HELD_CHUNK_BYTES / 8];
static uint32_t unsaved_bytes, unsaved_count;

struct path_frame sites_name_frame(const struct frame_source *source)
{
    byte_array text = {0};
    uint32_t id = NO_ID;
    if (frame_encode(&text, source))
        id = named_frames.count < MOST_NAMED_FRAMES ? names_add(&named_frames, (char *)text.items)
                                                    : names_find(&named_frames, (char *)text.items);
    ARRAY_FREE(&text);
    return (struct path_frame){.source = id, .is_named = true};
}

struct path_frame sites_frame_at(uintptr_t address, uintptr_t function)
{
    struct code_range range;
    if (!code_map_find(address, &range))
        return sites_name_frame(&(struct frame_source){.function = "(generated code)"});
    function = function >= range.from && function <= address ? function : address;
    return (struct path_frame){range.module, false, range.kind, address - range.bias,
                               function - range.bias};
}

/* The last frame is the executable's entry, or is the C library's like those before it. */
size_t sites_drop_start_up(const struct path_frame *frames, size_t count)
{
    if (count > 2 && frames[count - 2].kind == CODE_LIBC)
        count--;
    while (count > 1 && frames[count - 1].kind == CODE_LIBC)
        count--;
    return count;
}

bool sites_save(void)
{
    if (unsaved_count && !has_failed)
        has_failed = !journal_append_held(&recorder.journal, CHUNK_SITES, unsaved_count, unsaved,
                                          unsaved_bytes, NULL);
    unsaved_count = unsaved_bytes = 0;
    return !has_failed;
}

/* Whoever finishes the trace holds a number for each site of each rank, so large runs get fewer.
 * Past the limit there is still room for as many functions without their callers. */
static bool has_room(bool for_sample, bool is_function)
{
    enum { MOST = 1 << 17, LEAST = 1 << 12, OF_ALL_RANKS = 1 << 26 };
    size_t most =
        for_sample ? CLAMP((size_t)OF_ALL_RANKS / recorder.journal.ranks, LEAST, MOST) : MOST;
    return (for_sample ? sites_of_samples : site_count - sites_of_samples) <
           (is_function ? 2 : 1) * most;
}

/* Its number in the journal, or NO_ID. */
static uint32_t define_named_frame(uint32_t source)
{
    if (!ARRAY_EXTEND(&journal_ids, (size_t)source + 1))
        return NO_ID;
    if (!journal_ids.items[source] &&
        journal_append_held(&recorder.journal, CHUNK_NAMED_FRAME, 0, NULL, 0,
                            names_text(&named_frames, source)))
        journal_ids.items[source] = ++defined_frames;
    return journal_ids.items[source] - 1;
}

static uint32_t add_site(uint32_t parent, const struct path_frame *frame, enum site_role role,
                         enum site_role of_path)
{
    uint64_t flags = role | (frame->is_named ? SITE_IS_NAMED : 0U),
             address = role == SITE_FUNCTION ? frame->function : frame->address,
             key = (uint64_t)parent << 32 | (uint64_t)frame->source << SITE_SOURCE_SHIFT | flags;
    uint32_t site = (uint32_t)map_get(&site_of_frame, key, address);
    if (site || !has_room(of_path > SITE_CALL, of_path == SITE_FUNCTION))
        return site;
    uint32_t source = (frame->is_named ? define_named_frame : code_map_define)(frame->source);
    if (source == NO_ID || !map_put(&site_of_frame, key, address, site_count + 1))
        return 0;
    site = ++site_count;
    sites_of_samples += of_path > SITE_CALL;
    uint8_t *at =
        number_put(unsaved + unsaved_bytes, (uint64_t)source << SITE_SOURCE_SHIFT | flags);
    at = number_put(at, site - parent);
    if (!frame->is_named)
        at = number_put(number_put(at, address), address - frame->function);
    unsaved_bytes = (uint32_t)(at - unsaved);
    unsaved_count++;
    if (unsaved_bytes + SITE_RECORD_BYTES > sizeof unsaved)
        sites_save();
    if (!frame->is_named)
        STORE(recorder.sites_hash,
              recorder.sites_hash + hash_pair(code_map_hash(frame->source), address));
    return site;
}

uint32_t sites_define(uint32_t base, const struct path_frame *frames, size_t count,
                      enum site_role role)
{
    uint32_t site = base;
    while (count-- > 0)
        if (frames[count].source == NO_ID ||
            !(site = add_site(site, &frames[count], count ? SITE_CALLER : role, role)))
            return 0;
    return has_failed ? 0 : site;
}
