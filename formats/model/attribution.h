/* Divides useful time among functions. doc/functions.md gives the method and its limits.
 *
 * With samples, the bursts of a thread are grouped by the two steps between which they lie, and the
 * measured time of a group is shared equally by its samples. Without, a burst's time goes to the
 * regions that are open, such as Score-P's instrumented functions. */
#ifndef FORMATS_MODEL_ATTRIBUTION_H
#define FORMATS_MODEL_ATTRIBUTION_H

#include "common/buffer.h"
#include "formats/model/cursor.h"
#include "formats/model/function_tree.h"

/* A share of time is shown to people only if it rests on this many samples. */
enum { LEAST_SAMPLES = 10 };

struct attribution {
    struct function_tree tree;
    bool has_samples;

    /* Of the thread at hand. */
    id_array regions; /* the nodes of those that are open */
    uint64_t place;   /* of the last step */
    struct map group_index;
    ARRAY(struct sampled_time) groups;
    ARRAY(struct grouped_sample) samples;
};

struct attribution attribution_new(const struct trace *trace);
void attribution_free(struct attribution *attribution);

/* Call it for every step of a thread. The burst before the step counts where it is within `useful`.
 */
void attribution_add(struct attribution *attribution, const struct cursor *cursor,
                     struct interval useful);

/* Puts the thread's time into the tree. */
void attribution_end_thread(struct attribution *attribution, const struct thread *thread);

/* Puts the tree into a buffer, and empties it. */
void attribution_hand_over(struct attribution *attribution, byte_array *buffer);

/* Adds such a tree. Gives for each of its nodes the one that it has become; the caller frees that.
 */
id_array attribution_merge(struct attribution *attribution, const void **at);

/* The node of the innermost open region, or 0. */
static inline uint32_t attribution_region(const struct attribution *attribution)
{
    return attribution->regions.count ? *ARRAY_LAST(&attribution->regions) : 0;
}

/* The time that each of these samples stands for. That is an equal share, unless they are too few
 * for so much time: the thread was then not on a CPU for part of it, and each stands for
 * `interval_ns`. That is 0 if it is not known. */
double attribution_sample_ns(struct sampled_time group, double interval_ns);

#endif
