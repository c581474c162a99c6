#include "analyzer/profile/call_sites.h"

#include "formats/model/site_text.h"

struct site_sums {
    uint32_t routine, site, region;
    struct site_profile sums;
};

static struct site_profile *find(struct site_tally *tally, uint32_t routine, uint32_t site,
                                 uint32_t region)
{
    struct map_entry *entry = map_place(&tally->index, (uint64_t)region << 32 | site, routine);
    if (!entry->value) {
        ARRAY_PUSH(&tally->sums, (struct site_sums){routine, site, region});
        map_fill(&tally->index, entry, tally->sums.count);
    }
    return &tally->sums.items[entry->value - 1].sums;
}

struct site_profile *site_tally_find(struct site_tally *tally,
                                     const struct attribution *attribution, const struct step *step)
{
    return find(tally, step->routine, step->site, step->site ? 0 : attribution_region(attribution));
}

void site_tally_hand_over(struct site_tally *tally, byte_array *buffer)
{
    BUFFER_PUT_ARRAY(buffer, &tally->sums);
    ARRAY_FREE(&tally->sums);
    map_free(&tally->index);
}

void site_tally_merge(struct site_tally *tally, const void **at, const id_array *nodes)
{
    FOR_EACH_TAKEN (struct site_sums, more, at) {
        struct site_profile *site =
            find(tally, more->routine, more->site, nodes->items[more->region]);
        site->count += more->sums.count;
        site->time_ns += more->sums.time_ns;
        site->bytes += more->sums.bytes;
    }
}

static int by_time(const void *left, const void *right)
{
    const struct site_profile *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return COMPARE(b->time_ns, a->time_ns);
    return a->path != b->path ? strcmp(a->path, b->path) : strcmp(a->call, b->call);
}

void site_tally_finish(struct site_tally *tally, const struct function_tree *tree,
                       struct profile *profile)
{
    const struct trace *trace = tree->trace;
    FOR_EACH (const struct site_sums, at, &tally->sums) {
        if (!at->site && !at->region)
            continue;
        char *path = at->site ? site_path(&trace->tree, at->site)
                              : function_tree_path(tree, at->region, " > ", "");
        struct site_profile site = at->sums;
        site.call = profile_keep(profile, names_text(&trace->routine_names, at->routine));
        site.path = profile_keep(profile, path);
        site.place =
            at->site ? profile_keep(profile, site_text(&trace->tree, at->site).text) : site.path;
        ARRAY_PUSH(&profile->sites, site);
        free(path);
    }
    ARRAY_SORT(&profile->sites, by_time);
    ARRAY_FREE(&tally->sums);
    map_free(&tally->index);
}
