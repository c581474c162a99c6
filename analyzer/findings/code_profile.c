#include "analyzer/findings/code_profile.h"

#include "analyzer/phases/code.h"
#include "formats/model/attribution.h"

/* The sightings of one thread, with `place` a node, and each counted in all its callers too. */
struct inclusive_sightings {
    struct sighting *items;
    size_t count, capacity;
    struct map index;
};

static void add_with_callers(struct inclusive_sightings *all, const struct code_tree *tree,
                             struct sighting seen, uint32_t node)
{
    for (bool more = true; more; node = tree->items[node].parent) {
        struct map_entry *entry = map_place(&all->index, seen.label, node);
        if (!entry->value) {
            ARRAY_PUSH(all, (struct sighting){seen.label, node});
            map_fill(&all->index, entry, all->count);
        }
        struct sighting *sum = &all->items[entry->value - 1];
        sum->count += seen.count;
        sum->lengths_ns += seen.lengths_ns;
        sum->squares += seen.squares;
        more = node != 0;
    }
}

static struct code_use *use_of(struct code_profile *profile, uint32_t label, uint32_t node)
{
    struct map_entry *entry = map_place(&profile->index, label, node);
    if (!entry->value) {
        ARRAY_PUSH(&profile->uses, (struct code_use){label, node});
        map_fill(&profile->index, entry, profile->uses.count);
    }
    return &profile->uses.items[entry->value - 1];
}

/* The phase's measured time is shared equally by its `all` sightings. */
static struct code_use use_by_thread(const struct thread_work *work, const struct sighting *seen,
                                     double all, bool has_samples)
{
    struct code_use use = {0};
    double share = seen->count / all, each_ns = work->time_ns / all,
           mean_ns = work->time_ns / fmax(work->bursts, 1);
    const double weights[] = {
        [PLAIN_TIME] = 1, [ACROSS_RANKS] = work->over_ranks_ns, [WITHIN_TEAM] = work->over_team_ns};
    /* Samples come at nearly even intervals, and scatter half as much as random ones. */
    double scatter = has_samples ? each_ns * each_ns * (1 - share) / 2 : 0;
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        use.sums[i] = weights[i] * share * work->time_ns;
        use.variances[i] = weights[i] * weights[i] * seen->count * scatter;
    }
    use.sums[OVER_TIME] = each_ns * (seen->lengths_ns - seen->count * mean_ns);
    use.variances[OVER_TIME] =
        scatter *
        fmax(seen->squares - 2 * mean_ns * seen->lengths_ns + seen->count * mean_ns * mean_ns, 0);
    return use;
}

static uint32_t guess_node(struct code_profile *profile, const struct trace *trace,
                           const struct phases *phases, uint32_t label)
{
    const struct phase *phase = label ? &phases->items[label - 1] : NULL;
    return phase ? code_node_between(&profile->tree, trace, phase->before, phase->after) : 0;
}

void code_profile_add(struct code_profile *profile, rank_use_list *of_ranks,
                      const struct trace *trace, const struct phases *phases, bool has_samples,
                      const struct thread_work *work, const struct sighting *sightings,
                      size_t count)
{
    struct inclusive_sightings all = {0};
    double all_ns = 0;
    double interval_ns = (double)trace->ranks.items[0].facts[FACT_SAMPLE_INTERVAL_NS];
    for (const struct sighting *seen = sightings; seen < sightings + count; seen++) {
        uint32_t node = has_samples   ? code_node_of_site(&profile->tree, trace, seen->place)
                        : seen->place ? code_node_of_region(&profile->tree, trace, seen->place)
                                      : guess_node(profile, trace, phases, seen->label);
        profile->is_guessed &= !seen->place;
        add_with_callers(&all, &profile->tree, *seen, node);
    }
    for (uint32_t label = 0; label <= phases->count; label++) {
        double time_ns = work[label].time_ns, mean_ns = time_ns / fmax(work[label].bursts, 1);
        uint64_t found = map_get(&all.index, label, 0);
        all_ns += time_ns;
        double seen = found ? all.items[found - 1].count : 0, unseen = time_ns > 0 && !found;
        /* A thread that sleeps is not sampled, and that time is in no known function. */
        if (has_samples && found && time_ns > 0)
            unseen =
                time_ns / attribution_sample_ns((struct sampled_time){time_ns, seen}, interval_ns) -
                seen;
        if (unseen >= 1)
            add_with_callers(
                &all, &profile->tree,
                (struct sighting){label, 0, unseen, unseen * mean_ns, unseen * mean_ns * mean_ns},
                has_samples ? 0 : guess_node(profile, trace, phases, label));
    }
    FOR_EACH (const struct sighting, seen, &all) {
        struct code_use own = use_by_thread(
                            &work[seen->label], seen,
                            all.items[map_get(&all.index, seen->label, 0) - 1].count, has_samples),
                        *use = use_of(profile, seen->label, seen->place);
        for (size_t i = 0; i < CONTRASTS; i++) {
            use->sums[i] += own.sums[i];
            use->variances[i] += own.variances[i];
        }
        if (of_ranks && seen->place && own.sums[PLAIN_TIME] >= all_ns / 100)
            ARRAY_PUSH(of_ranks,
                       (struct rank_use){0, seen->label, seen->place, (float)own.sums[PLAIN_TIME],
                                         (float)own.variances[PLAIN_TIME]});
    }
    ARRAY_FREE(&all);
    map_free(&all.index);
}

double code_profile_sum(const struct code_profile *profile, enum contrast contrast, uint32_t label,
                        uint32_t node)
{
    uint64_t found = map_get(&profile->index, label, node);
    return found ? profile->uses.items[found - 1].sums[contrast] : 0;
}

struct node_excess *code_profile_excess(const struct code_profile *profile, enum contrast contrast,
                                        const double weights[MAX_PHASES + 1])
{
    struct node_excess *nodes = allocate(profile->tree.count, sizeof *nodes);
    FOR_EACH (const struct code_use, use, &profile->uses) {
        double weight = weights[use->label];
        nodes[use->node].time_ns += use->sums[PLAIN_TIME];
        nodes[use->node].excess_ns += weight * use->sums[contrast];
        nodes[use->node].variance += weight * weight * use->variances[contrast];
    }
    return nodes;
}
