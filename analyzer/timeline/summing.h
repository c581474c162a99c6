/* Sums what one row did in each slice of time. */
#ifndef ANALYZER_TIMELINE_SUMMING_H
#define ANALYZER_TIMELINE_SUMMING_H

#include "analyzer/timeline/activities.h"

/* Of one row. Its activities are numbered as it comes upon them, after the mixed ones. */
struct summing {
    const int64_t *bounds_ns;  /* from the trace's start */
    int64_t origin_ns, end_ns; /* the second is that of the slice at hand */
    size_t slices, slice;
    ARRAY(struct activity) activities;
    struct map ids;          /* + 1 */
    ARRAY(int64_t) spent_ns; /* by activity, in the slice */
    id_array present;        /* those that have time in it */
    struct timeline_row row;
    struct slice_total *totals;
};

/* There is one bound more than there are slices. The row is added to `totals`. */
struct summing summing_begin(int64_t origin_ns, const int64_t *bounds_ns, size_t slices,
                             struct slice_total *totals);

/* Puts the sums into a buffer and frees them; and gives a row the sums from a buffer. */
void summing_hand_over(struct summing *summing, byte_array *buffer);
void summing_adopt(struct making *making, struct timeline_row *row, const void **at);

/* For summing_add alone. */
void summing_finish_slice(struct summing *summing);

static inline uint32_t summing_id_of(struct summing *summing, struct activity activity)
{
    struct map_entry *known = map_place(&summing->ids, activity_key(activity), 0);
    if (UNLIKELY(!known->value)) {
        ARRAY_PUSH(&summing->activities, activity);
        ARRAY_EXTEND(&summing->spent_ns, summing->activities.count);
        map_fill(&summing->ids, known, summing->activities.count);
    }
    return (uint32_t)known->value - 1;
}

/* Times must come in order, and not overlap. Its events count for the slice in which it ends. */
static inline void summing_add(struct summing *summing, struct interval time,
                               struct activity activity, uint64_t events)
{
    time.from_ns = MAXIMUM(time.from_ns, summing->origin_ns + summing->bounds_ns[0]);
    if (time.to_ns < time.from_ns)
        return;
    uint32_t id = summing_id_of(summing, activity);
    while (summing->slice < summing->slices) {
        int64_t part_ns = MINIMUM(time.to_ns, summing->end_ns) - time.from_ns;
        if (part_ns > 0) {
            if (!summing->spent_ns.items[id])
                ARRAY_PUSH(&summing->present, id);
            summing->spent_ns.items[id] += part_ns;
            time.from_ns += part_ns;
        }
        if (time.to_ns <= summing->end_ns) {
            summing->totals[summing->slice].events += events;
            return;
        }
        summing_finish_slice(summing);
    }
}

#endif
