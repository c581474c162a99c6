#include "analyzer/timeline/summing.h"

/* An activity with less of a slice is counted with the mixed one of its kind. */
#define LEAST_SHARE 0.005

struct summing summing_begin(int64_t origin_ns, const int64_t *bounds_ns, size_t slices,
                             struct slice_total *totals)
{
    struct summing summing = {bounds_ns, origin_ns, origin_ns + bounds_ns[1], slices,
                              .totals = totals};
    ARRAY_EXTEND(&summing.activities, ACTIVITY_KINDS);
    return summing;
}

static void add_part(struct summing *summing, uint32_t activity, double share)
{
    if (share > 0)
        ARRAY_PUSH(&summing->row.parts, (struct slice_part){activity, (float)share});
}

void summing_finish_slice(struct summing *summing)
{
    const int64_t *bounds_ns = summing->bounds_ns + summing->slice;
    double mixed[ACTIVITY_KINDS] = {0};
    FOR_EACH (const uint32_t, id, &summing->present) {
        unsigned kind = summing->activities.items[*id].kind;
        int64_t *spent_ns = &summing->spent_ns.items[*id];
        double share = (double)*spent_ns / (double)(bounds_ns[1] - bounds_ns[0]);
        summing->totals[summing->slice].mpi_ns += kind == ACTIVITY_MPI ? *spent_ns : 0;
        if (share < LEAST_SHARE)
            mixed[kind] += share;
        else
            add_part(summing, *id, share);
        *spent_ns = 0;
    }
    for (uint32_t kind = 0; kind < ACTIVITY_KINDS; kind++)
        add_part(summing, kind, mixed[kind]);
    summing->present.count = 0;
    ARRAY_PUSH(&summing->row.slice_ends, (uint32_t)summing->row.parts.count);
    summing->end_ns =
        ++summing->slice < summing->slices ? summing->origin_ns + bounds_ns[2] : INT64_MAX;
}

void summing_hand_over(struct summing *summing, byte_array *buffer)
{
    while (summing->slice < summing->slices)
        summing_finish_slice(summing);
    BUFFER_PUT_ARRAY(buffer, &summing->activities);
    BUFFER_PUT_ARRAY(buffer, &summing->row.parts);
    BUFFER_PUT_ARRAY(buffer, &summing->row.slice_ends);
    ARRAY_FREE(&summing->activities);
    ARRAY_FREE(&summing->spent_ns);
    ARRAY_FREE(&summing->present);
    ARRAY_FREE(&summing->row.parts);
    ARRAY_FREE(&summing->row.slice_ends);
    map_free(&summing->ids);
}

void summing_adopt(struct making *making, struct timeline_row *row, const void **at)
{
    size_t count;
    const struct activity *activities = buffer_take_items(at, &count, sizeof *activities);
    uint32_t *ids = allocate(count, sizeof *ids);
    FOR_EACH_TAKEN (struct slice_part, part, at) {
        uint32_t *id = &ids[part->activity];
        if (!*id)
            *id = activity_is_mixed(part->activity)
                      ? part->activity
                      : activity_adopt(making, activities[part->activity]);
        ARRAY_PUSH(&row->parts, (struct slice_part){*id, part->share});
    }
    free(ids);
    FOR_EACH_TAKEN (uint32_t, end, at)
        ARRAY_PUSH(&row->slice_ends, *end);
}
