#include "analyzer/timeline/activities.h"

#include "formats/model/own_code.h"

id_array own_functions_of(const struct call_tree *tree)
{
    id_array own = {0};
    bool *is_foreign = allocate(tree->functions.count, sizeof *is_foreign);
    for (uint32_t function = 1; function < tree->functions.count; function++)
        is_foreign[function] = function_is_foreign(tree, function);
    ARRAY_EXTEND(&own, tree->sites.count);
    for (uint32_t site = 1; site < tree->sites.count; site++) {
        uint32_t function = site_function(tree, site),
                 caller = own.items[tree->sites.items[site].parent];
        own.items[site] = is_foreign[function] && caller && !is_foreign[caller] ? caller : function;
    }
    free(is_foreign);
    return own;
}

void activity_walk_put(byte_array *input, const struct making *making)
{
    BUFFER_PUT_ARRAY(input, &making->own_functions);
    cells_put(input, &making->run->phases->cells);
}

struct activity_walk activity_walk_take(const void **at, const struct trace *trace,
                                        const struct thread *thread)
{
    static const struct focus all = {{0, MAX_TIME_NS}, false, NO_ID};
    size_t sites;
    const uint32_t *own_functions = buffer_take_items(at, &sites, sizeof *own_functions);
    return (struct activity_walk){cells_view(at), own_functions, sites > 0,
                                  thread_computes(trace, thread), burst_walk_of(&all, thread)};
}

uint32_t activity_add(struct making *making, struct activity activity)
{
    struct map_entry *known = map_place(&making->activity_ids, activity_key(activity), 0);
    if (!known->value) {
        ARRAY_PUSH(&making->timeline->activities, activity);
        map_fill(&making->activity_ids, known, making->timeline->activities.count);
    }
    return (uint32_t)known->value - 1;
}

static const char *name_of(const struct making *making, struct activity found)
{
    const struct trace *trace = making->trace;
    if (found.kind == ACTIVITY_RECORDER)
        return found.name == STEP_FLUSH ? "recorder flush" : "measurement off";
    if (found.kind != ACTIVITY_COMPUTE)
        return names_text(&trace->routine_names, found.name);
    if (found.is_guess && found.label) {
        const struct phase *phase = &making->run->phases->items[found.label - 1];
        /* Beside functions that samples have shown, a name from the calls around it would mislead.
         */
        return phase->is_named_by_places && making->own_functions.count ? "" : phase->name;
    }
    return found.name < trace->tree.functions.count
               ? function_name_of(&trace->tree, found.name)
               : names_text(&trace->routine_names, found.name - trace->tree.functions.count);
}

uint32_t activity_adopt(struct making *making, struct activity found)
{
    found.name = names_add(&making->timeline->texts, name_of(making, found));
    found.is_guess &= found.name != 0;
    return activity_add(making, found);
}
