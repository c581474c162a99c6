#include "analyzer/timeline/activities.h"

void activity_walk_put(byte_array *input, const struct making *making)
{
    uint64_t samples = making->has_samples;
    BUFFER_PUT(input, samples);
    cells_put(input, &making->run->phases->cells);
}

struct activity_walk activity_walk_take(const void **at, const struct trace *trace,
                                        const struct thread *thread)
{
    static const struct focus all = {{0, MAX_TIME_NS}, false, NO_ID};
    bool has_samples = *(const uint64_t *)buffer_take(at, sizeof(uint64_t)) > 0;
    return (struct activity_walk){cells_view(at), has_samples, thread_computes(trace, thread),
                                  burst_walk_of(&all, thread)};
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
        if (!phase->function_count && phase->is_named_by_places && making->has_samples)
            return "";
        return phase->function_count ? phase->functions[0].name : phase->name;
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
