#include "analyzer/phases/naming.h"

#include "common/text.h"
#include "formats/model/attribution.h"

static int by_samples(const void *left, const void *right)
{
    const struct map_entry *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->b, b->b);
}

static void list_functions(const struct call_tree *tree, const struct map *samples, uint32_t label,
                           struct phase *phase)
{
    ARRAY(struct map_entry) evident = {0};
    for (size_t i = 0; i < samples->capacity; i++) {
        const struct map_entry *count = &samples->entries[i];
        phase->samples += count->a == label ? (double)count->value : 0;
        if (count->a == label && count->value >= LEAST_SAMPLES)
            ARRAY_PUSH(&evident, *count);
    }
    ARRAY_SORT(&evident, by_samples);
    phase->function_count = MINIMUM(evident.count, (size_t)PHASE_FUNCTIONS);
    for (size_t i = 0; i < phase->function_count; i++) {
        TEXT_PRINT(phase->functions[i].name, "%s",
                   function_name_of(tree, (uint32_t)evident.items[i].b));
        phase->functions[i].samples = (double)evident.items[i].value;
    }
    ARRAY_FREE(&evident);
}

static bool is_on_path(const struct call_tree *tree, uint32_t site, uint32_t function)
{
    while (site && site_function(tree, site) != function)
        site = tree->sites.items[site].parent;
    return site != 0;
}

/* Without samples, the two calls around a burst tell where it may run. The guess is the function
 * that the thread entered between them: the outermost of the second call's path, within all that
 * the paths share, or the last function that they share if there is none. */
static uint32_t function_between(const struct call_tree *tree, uint32_t before, uint32_t after)
{
    uint32_t entered = 0, shared = 0;
    for (; after; after = tree->sites.items[after].parent) {
        uint32_t function = site_function(tree, after);
        if (!is_on_path(tree, before, function))
            entered = function;
        else if (entered)
            break;
        else if (!shared)
            shared = function;
    }
    return entered ? entered : shared;
}

void naming_describe(const struct trace *trace, const struct tally *tally,
                     const struct stretch *largest, struct phase *phase)
{
    const double least_share = 0.2;
    const struct call_tree *tree = &trace->tree;
    list_functions(tree, &tally->samples, largest->label, phase);
    double sample_ns =
        attribution_sample_ns((struct sampled_time){1e9 * phase->time_s, phase->samples},
                              (double)trace->ranks.items[0].facts[FACT_SAMPLE_INTERVAL_NS]);
    for (size_t i = 0; i < phase->function_count; i++)
        phase->functions[i].share = phase->functions[i].samples * sample_ns / 1e9 / phase->time_s;
    if (phase->function_count && phase->functions[0].share >= least_share)
        TEXT_PRINT(phase->name, "%s", phase->functions[0].name);
    else
        TEXT_PRINT(phase->name, "%s",
                   function_name_of(tree, function_between(tree, place_site(largest->before),
                                                           place_site(largest->after))));
}
