#include "formats/folded/write.h"

#include "common/progress.h"
#include "common/utf8.h"
#include "formats/model/attribution.h"

#include <math.h>

/* `calls` goes from (site or region, routine) to nanoseconds. This bit marks the node of a region.
 */
#define IS_REGION (UINT64_C(1) << 32)

static bool add_thread(struct attribution *attribution, struct map *calls,
                       const struct thread *thread, struct error *error)
{
    const struct trace *trace = attribution->tree.trace;
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor)) {
        const struct step *step = &cursor.step;
        attribution_add(attribution, &cursor,
                        thread_computes(trace, thread) ? ALL_TIME : (struct interval){0, 0});
        if (step->kind != STEP_CALL || !step->routine || step->leave_ns == step->enter_ns)
            continue;
        struct map_entry *entry =
            map_place(calls, step->site ? step->site : IS_REGION | attribution_region(attribution),
                      step->routine);
        map_fill(calls, entry, entry->value + (uint64_t)(step->leave_ns - step->enter_ns));
    }
    attribution_end_thread(attribution, thread);
    return cursor_close(&cursor);
}

/* A call's path stops at --call-depth. If the samples have found its outermost function in just one
 * place, it is hung there. `places` has that node for each function, or NO_ID if there are several.
 */
static uint32_t node_of_call(struct function_tree *tree, const uint32_t *places, uint32_t site)
{
    const struct call_tree *sites = &tree->trace->tree;
    uint32_t functions[MAX_CALL_DEPTH], node = 0;
    size_t count = 0;
    for (; site; site = sites->sites.items[site].parent)
        functions[count++] = site_function(sites, site);
    if (count && places[functions[count - 1]] != NO_ID)
        node = places[functions[count - 1]];
    while (count-- > 0)
        node = function_tree_child(tree, node, functions[count]);
    return node;
}

static void add_calls(struct function_tree *tree, const struct map *calls)
{
    uint32_t *places = allocate(
        function_of_routine(tree->trace, (uint32_t)tree->trace->routines.count), sizeof *places);
    for (uint32_t i = 1; i < tree->nodes.count; i++)
        places[tree->nodes.items[i].function] = places[tree->nodes.items[i].function] ? NO_ID : i;
    for (size_t i = 0; i < calls->capacity; i++) {
        const struct map_entry *call = &calls->entries[i];
        if (!call->value)
            continue;
        uint32_t caller =
            call->a & IS_REGION ? (uint32_t)call->a : node_of_call(tree, places, (uint32_t)call->a);
        function_tree_add_time(
            tree,
            function_tree_child(tree, caller, function_of_routine(tree->trace, (uint32_t)call->b)),
            (struct sampled_time){(double)call->value, 0});
    }
    free(places);
}

static void put_lines(FILE *out, const struct function_tree *tree)
{
    for (uint32_t i = 0; i < tree->nodes.count && !ferror(out); i++) {
        double microseconds = round(tree->nodes.items[i].own.time_ns / 1e3);
        if (microseconds < 1)
            continue;
        char *path = function_tree_path(tree, i, ";", ";"), *clean = utf8_clean(path);
        fprintf(out, "%s %.0f\n", clean, microseconds);
        free(path);
        free(clean);
    }
}

bool folded_write(struct trace *trace, const struct derived *derived UNUSED,
                  const struct staging *staging, const char *name, struct error *error)
{
    FILE *out = staging_open(staging, name, error);
    if (!out)
        return false;
    struct attribution attribution = attribution_new(trace);
    struct map calls = {0};
    bool written = true;
    progress_stage("writing", trace_steps(trace));
    for (size_t i = 0; written && i < trace->threads.count; i++)
        written = add_thread(&attribution, &calls, &trace->threads.items[i], error);
    add_calls(&attribution.tree, &calls);
    put_lines(out, &attribution.tree);
    attribution_free(&attribution);
    map_free(&calls);
    return staging_close(out, name, error) && written && staging_publish(staging, name, error);
}
