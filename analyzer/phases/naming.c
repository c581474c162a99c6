#include "analyzer/phases/naming.h"

#include "analyzer/phases/blame.h"
#include "analyzer/phases/code.h"
#include "common/text.h"
#include "formats/model/attribution.h"

typedef ARRAY(struct map_entry) count_list;

static int by_count(const void *left, const void *right)
{
    const struct map_entry *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value)
           : a->a != b->a       ? COMPARE(a->a, b->a)
                                : COMPARE(a->b, b->b);
}

/* The order of a map's entries depends on how the work was divided, and that of this list does not.
 */
static count_list sorted_counts(const struct map *counts)
{
    count_list list = {0};
    for (size_t i = 0; i < counts->capacity; i++)
        if (counts->entries[i].value)
            ARRAY_PUSH(&list, counts->entries[i]);
    ARRAY_SORT(&list, by_count);
    return list;
}

static void list_functions(const struct trace *trace, const count_list *samples, uint32_t label,
                           struct phase *phase)
{
    struct map by_function = {0};
    FOR_EACH (const struct map_entry, count, samples) {
        if (count->a != label)
            continue;
        phase->samples += (double)count->value;
        map_add(&by_function, site_function(&trace->tree, (uint32_t)count->b), 0, count->value);
    }
    double sample_ns =
        attribution_sample_ns((struct sampled_time){1e9 * phase->time_s, phase->samples},
                              (double)trace->ranks.items[0].facts[FACT_SAMPLE_INTERVAL_NS]);
    count_list functions = sorted_counts(&by_function);
    FOR_EACH (const struct map_entry, count, &functions) {
        if (count->value < LEAST_SAMPLES || phase->function_count == PHASE_FUNCTIONS)
            break;
        struct phase_function *function = &phase->functions[phase->function_count++];
        TEXT_PRINT(function->name, "%s", function_name_of(&trace->tree, (uint32_t)count->a));
        function->samples = (double)count->value;
        function->share = function->samples * sample_ns / 1e9 / phase->time_s;
    }
    ARRAY_FREE(&functions);
    map_free(&by_function);
}

/* `counts` are samples or times, by (label, node of the tree). */
static uint32_t main_function(const struct code_tree *code, const count_list *counts,
                              uint32_t label, double least)
{
    struct node_excess *nodes = allocate(code->count, sizeof *nodes);
    FOR_EACH (const struct map_entry, count, counts) {
        nodes[count->b].time_ns += (double)count->value;
        nodes[count->b].excess_ns += count->a == label ? (double)count->value : 0;
    }
    for (size_t node = code->count; node-- > 1;) {
        nodes[code->items[node].parent].time_ns += nodes[node].time_ns;
        nodes[code->items[node].parent].excess_ns += nodes[node].excess_ns;
    }
    uint32_t node = nodes[0].excess_ns >= least ? blame_largest(code, nodes) : 0;
    free(nodes);
    return node;
}

void naming_describe(const struct trace *trace, const struct tally *tally, struct phases *phases)
{
    bool has_samples = tally->samples.count > 0;
    double interval_ns = (double)trace->ranks.items[0].facts[FACT_SAMPLE_INTERVAL_NS];
    struct code_tree code = code_tree_new();
    count_list counts = sorted_counts(has_samples ? &tally->samples : &tally->regions);
    for (uint32_t label = 1; has_samples && label <= phases->count; label++)
        list_functions(trace, &counts, label, &phases->items[label - 1]);
    FOR_EACH (struct map_entry, count, &counts)
        count->b = (has_samples ? code_node_of_site : code_node_of_region)(&code, trace,
                                                                           (uint32_t)count->b);
    for (uint32_t label = 1; label <= phases->count; label++) {
        struct phase *phase = &phases->items[label - 1];
        /* Samples say nothing of a phase that mostly sleeps. */
        double time_ns = 1e9 * phase->time_s,
               least = has_samples
                           ? fmax(LEAST_SAMPLES, interval_ns > 0 ? time_ns / interval_ns / 5 : 0)
                           : time_ns / 2;
        uint32_t node = main_function(&code, &counts, label, least);
        phase->is_named_by_places = !node;
        node = node ? node : code_node_between(&code, trace, phase->before, phase->after);
        TEXT_PRINT(phase->name, "%s", code_name(&code, node));
    }
    ARRAY_FREE(&counts);
    code_tree_free(&code);
}
