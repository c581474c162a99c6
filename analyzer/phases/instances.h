/* An imbalance may lie in only some bursts of a phase, such as every fifth. Evening it out must
 * then change those and leave the rest. This finds them, where all ranks have as many bursts in the
 * phase: the Nth burst of each is one instance. */
#ifndef ANALYZER_PHASES_INSTANCES_H
#define ANALYZER_PHASES_INSTANCES_H

#include "analyzer/phases/cells.h"

/* Each instance's share of its phase's imbalance. Very many instances share their entries. */
struct instance_weights {
    struct {
        size_t first, count; /* among the items; a count of 0 if the phase has no weights */
    } of[MAX_PHASES + 1];
    float *items;
    size_t count, capacity;
};

/* Only uneven phases whose bursts differ in length get weights. ARRAY_FREE them, even if it fails.
 */
bool instances_weigh(const struct trace *trace, const struct focus *focus,
                     const struct phases *phases, struct instance_weights *weights,
                     struct error *error);

/* For the input of a replay. The view lies in the buffer. */
void instances_put(byte_array *buffer, const struct instance_weights *weights);
struct instance_weights instances_view(const void **at);

/* How many bursts of each phase a thread has had. */
typedef uint32_t instance_counts[MAX_PHASES + 1];

/* The entry for the burst, which is counted. The sliver of a burst that a window has cut off is no
 * instance, as other ranks may lack it, and gives NO_ID. The phase must have weights. */
static inline size_t instance_take(const struct instance_weights *weights, instance_counts counts,
                                   uint32_t label, const struct burst *burst)
{
    if (2 * burst->useful_ns <= burst->whole_ns)
        return NO_ID;
    return weights->of[label].first + counts[label]++ % weights->of[label].count;
}

static inline double instance_weight(const struct instance_weights *weights, instance_counts counts,
                                     uint32_t label, const struct burst *burst)
{
    size_t entry = instance_take(weights, counts, label, burst);
    return entry == NO_ID ? 0 : weights->items[entry];
}

#endif
