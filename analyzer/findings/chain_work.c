#include "analyzer/findings/chain_work.h"

static bool differ_by_a_message(const struct trace *trace, place_id a, place_id b)
{
    return a != b && (trace->routines.items[place_routine(a)].role == ROLE_MESSAGE ||
                      trace->routines.items[place_routine(b)].role == ROLE_MESSAGE);
}

/* Whether some bursts of the pools begin or end at a message where the others do not. */
static bool part_at_a_message(const struct replay_context *context, uint32_t pools)
{
    const struct phases *phases = context->run->phases;
    FOR_EACH (const struct cell, cell, &phases->cells) {
        if (!cell->label || !(pools >> context->traits.pools[cell->label] & 1))
            continue;
        const struct phase *phase = &phases->items[cell->label - 1];
        if (differ_by_a_message(context->trace, cell->before, phase->before) ||
            differ_by_a_message(context->trace, cell->after, phase->after))
            return true;
    }
    return false;
}

bool is_work_of_chain(const struct diagnosis *diagnosis, uint32_t pools, uint32_t node,
                      size_t heavy, size_t light)
{
    enum { ELSEWHERE, WITHIN };
    double heavy_ns[2] = {0}, light_ns[2] = {0};
    FOR_EACH (const struct rank_use, use, &diagnosis->evidence->rank_uses) {
        size_t where =
            pools >> diagnosis->context->traits.pools[use->label] & 1 ? WITHIN : ELSEWHERE;
        heavy_ns[where] += use->node == node && use->rank == heavy ? use->time_ns : 0;
        light_ns[where] += use->node == node && use->rank == light ? use->time_ns : 0;
    }
    return light_ns[WITHIN] < heavy_ns[WITHIN] / 10 &&
           heavy_ns[ELSEWHERE] < light_ns[ELSEWHERE] / 10 &&
           light_ns[ELSEWHERE] > heavy_ns[WITHIN] / 3 &&
           part_at_a_message(diagnosis->context, pools);
}
