#include "formats/model/attribution.h"

#include "common/map.h"

#include <math.h>

enum { MOST_REGION_NODES = 50000, MOST_GROUPS = 1 << 16 };

struct grouped_sample {
    uint32_t group, site;
};

struct attribution attribution_new(const struct trace *trace)
{
    return (struct attribution){function_tree_new(trace), trace_samples(trace) > 0};
}

void attribution_free(struct attribution *attribution)
{
    function_tree_free(&attribution->tree);
    ARRAY_FREE(&attribution->regions);
    ARRAY_FREE(&attribution->groups);
    ARRAY_FREE(&attribution->samples);
    map_free(&attribution->group_index);
}

/* Group 0 is the pool, which takes the bursts of all groups that are too small to stand alone. */
static void add_to_group(struct attribution *attribution, const struct cursor *cursor,
                         struct interval useful, uint64_t place)
{
    ARRAY_EXTEND(&attribution->groups, 1);
    size_t group = map_get(&attribution->group_index, attribution->place, place);
    if (!group && attribution->groups.count < MOST_GROUPS) {
        map_put(&attribution->group_index, attribution->place, place,
                group = attribution->groups.count);
        ARRAY_EXTEND(&attribution->groups, group + 1);
    }
    struct burst_samples samples = cursor_samples(cursor, useful);
    sampled_time_add(
        &attribution->groups.items[group],
        (struct sampled_time){(double)(useful.to_ns - useful.from_ns), (double)samples.count});
    FOR_EACH (const struct stack_sample, sample, &samples)
        ARRAY_PUSH(&attribution->samples, (struct grouped_sample){(uint32_t)group, sample->site});
}

/* Once the tree is full, the time of a new path of regions goes to its parent. */
static uint32_t child_of(struct function_tree *tree, uint32_t node, uint32_t function)
{
    bool is_region = function >= function_of_routine(tree->trace, 0);
    return !is_region || tree->nodes.count < MOST_REGION_NODES ||
                   map_get(&tree->index, node, function)
               ? function_tree_child(tree, node, function)
               : node;
}

static void follow_regions(struct attribution *attribution, const struct step *step)
{
    struct function_tree *tree = &attribution->tree;
    uint32_t node = attribution_region(attribution);
    if (step->kind == STEP_ENTER)
        ARRAY_PUSH(&attribution->regions,
                   child_of(tree, node, function_of_routine(tree->trace, step->routine)));
    attribution->regions.count -= step->kind == STEP_LEAVE && attribution->regions.count;
}

void attribution_add(struct attribution *attribution, const struct cursor *cursor,
                     struct interval useful)
{
    const struct step *step = &cursor->step;
    uint64_t place = (uint64_t)step->routine << 32 | step->site;
    useful.from_ns = MAXIMUM(useful.from_ns, cursor->burst_from_ns);
    useful.to_ns = MINIMUM(useful.to_ns, step->enter_ns);
    if (useful.from_ns < useful.to_ns && attribution->has_samples)
        add_to_group(attribution, cursor, useful, place);
    else if (useful.from_ns < useful.to_ns)
        function_tree_add_time(&attribution->tree, attribution_region(attribution),
                               (struct sampled_time){(double)(useful.to_ns - useful.from_ns), 0});
    attribution->place = step->kind == STEP_FLUSH ? attribution->place : place;
    follow_regions(attribution, step);
}

/* The count of samples varies by about its root. A tenth more is allowed for the machine's noise.
 */
static bool lacks_samples(struct sampled_time group, double interval_ns)
{
    return interval_ns > 0 &&
           group.time_ns > interval_ns * (1.1 * group.samples + 3 * sqrt(fmax(group.samples, 1)));
}

double attribution_sample_ns(struct sampled_time group, double interval_ns)
{
    return lacks_samples(group, interval_ns) ? interval_ns : group.time_ns / fmax(group.samples, 1);
}

/* A thread that was off the CPU in one group may have been so in all, and they must be treated
 * alike. */
static double most_sample_ns(const struct attribution *attribution, double interval_ns)
{
    struct sampled_time all = {0};
    FOR_EACH (const struct sampled_time, group, &attribution->groups)
        sampled_time_add(&all, *group);
    bool lacks = lacks_samples(all, interval_ns);
    FOR_EACH (const struct sampled_time, group, &attribution->groups)
        lacks |= lacks_samples(*group, interval_ns) &&
                 group->time_ns - group->samples * interval_ns > 0.02 * all.time_ns;
    return lacks ? interval_ns : INFINITY;
}

static bool stands_alone(struct sampled_time group, double interval_ns)
{
    enum { LEAST = 5 };
    return group.samples >= LEAST || (interval_ns > 0 && group.time_ns >= LEAST * interval_ns);
}

void attribution_end_thread(struct attribution *attribution, const struct thread *thread)
{
    struct function_tree *tree = &attribution->tree;
    struct sampled_time *groups = attribution->groups.items;
    double interval_ns =
        (double)tree->trace->ranks.items[thread->rank].facts[FACT_SAMPLE_INTERVAL_NS];
    for (size_t i = 1; i < attribution->groups.count; i++) {
        if (!stands_alone(groups[i], interval_ns)) {
            sampled_time_add(&groups[0], groups[i]);
            groups[i] = (struct sampled_time){0};
        }
    }
    double most_ns = most_sample_ns(attribution, interval_ns);
    FOR_EACH (const struct grouped_sample, sample, &attribution->samples) {
        struct sampled_time group = groups[groups[sample->group].samples > 0 ? sample->group : 0];
        function_tree_add_time(
            tree, function_tree_node_of(tree, sample->site),
            (struct sampled_time){fmin(attribution_sample_ns(group, interval_ns), most_ns), 1});
    }
    FOR_EACH (const struct sampled_time, group, &attribution->groups) {
        double rest_ns = group->time_ns -
                         group->samples * fmin(attribution_sample_ns(*group, interval_ns), most_ns);
        function_tree_add_time(tree, 0, (struct sampled_time){round(rest_ns), 0});
    }
    attribution->regions.count = attribution->groups.count = attribution->samples.count = 0;
    attribution->place = 0;
    map_clear(&attribution->group_index);
}

void attribution_hand_over(struct attribution *attribution, byte_array *buffer)
{
    BUFFER_PUT_ARRAY(buffer, &attribution->tree.nodes);
    function_tree_clear(&attribution->tree);
}

id_array attribution_merge(struct attribution *attribution, const void **at)
{
    id_array nodes = {0};
    FOR_EACH_TAKEN (struct function_node, node, at) {
        uint32_t own = nodes.count
                           ? child_of(&attribution->tree, nodes.items[node->parent], node->function)
                           : 0;
        function_tree_add_time(&attribution->tree, own, node->own);
        ARRAY_PUSH(&nodes, own);
    }
    return nodes;
}
