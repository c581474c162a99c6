#include "analyzer/phases/instances.h"

#include "analyzer/phases/balancing.h"
#include "formats/model/walk.h"

enum {
    MOST_ENTRIES = 55440, /* a multiple of all periods up to 12, which therefore survive sharing */
    RANK_WEIGHT = 1024,   /* of the rank that is furthest from the average */
};

/* The input of the walk is the focus, the weights without their items, the cells, and for each rank
 * and label how much the rank exceeds the average, up to RANK_WEIGHT. */
struct weighing {
    const struct focus *focus;
    struct instance_weights layout;
    struct cells cells;
    const int16_t *rank_weights;
    exact_sum sums[]; /* for each entry: of the bursts' lengths times those weights */
};

static void *start(const struct trace *trace UNUSED, const void *input)
{
    const struct focus *focus = buffer_take(&input, sizeof *focus);
    const struct instance_weights *layout = buffer_take(&input, sizeof *layout);
    struct weighing *weighing = allocate(1, sizeof *weighing + layout->count * sizeof(exact_sum));
    *weighing = (struct weighing){focus, *layout, cells_view(&input)};
    weighing->rank_weights = input;
    return weighing;
}

static bool weigh_rank(void *state, const struct trace *trace, const struct thread *thread,
                       byte_array *sums UNUSED, struct error *error)
{
    struct weighing *weighing = state;
    const int16_t *own = weighing->rank_weights + (size_t)thread->rank * (MAX_PHASES + 1);
    instance_counts counts = {0};
    struct burst_walk walk = burst_walk_of(weighing->focus, thread);
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor)) {
        uint32_t label =
            burst_take(&walk, &cursor, &burst) ? cells_label(&weighing->cells, &burst) : 0;
        size_t entry = weighing->layout.of[label].count
                           ? instance_take(&weighing->layout, counts, label, &burst)
                           : NO_ID;
        if (entry != NO_ID)
            weighing->sums[entry] += (exact_sum)burst.useful_ns * own[label];
    }
    return cursor_close(&cursor);
}

static void finish(void *state, byte_array *sums)
{
    struct weighing *weighing = state;
    buffer_put_items(sums, weighing->sums, weighing->layout.count, sizeof(exact_sum));
    free(weighing);
}

static void merge(void *result, const struct thread *thread UNUSED, const void *sums)
{
    exact_sum *all = result;
    FOR_EACH_TAKEN (exact_sum, sum, &sums)
        *all++ += *sum;
}

/* Over the ranks that run a phase. */
struct spread {
    uint64_t fewest, most; /* bursts */
    double average_ns, furthest_ns;
    double variation; /* of the busiest rank's bursts, over their mean */
};

static struct spread spread_of(const struct trace *trace, const struct phases *phases, size_t label)
{
    struct spread spread = {UINT64_MAX};
    double ranks = 0, least_ns = INFINITY, most_ns = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct thread_share *share = phases_share(phases, rank, label);
        double time_ns = (double)share->time_ns;
        if (!share->bursts)
            continue;
        spread.fewest = MINIMUM(spread.fewest, share->bursts);
        spread.most = MAXIMUM(spread.most, share->bursts);
        spread.average_ns += time_ns;
        ranks++;
        least_ns = fmin(least_ns, time_ns);
        if (time_ns > most_ns)
            spread.variation = thread_share_scatter_ns(share) / (most_ns = time_ns);
    }
    spread.average_ns /= fmax(ranks, 1);
    spread.furthest_ns = fmax(most_ns - spread.average_ns, spread.average_ns - least_ns);
    return spread;
}

/* Lays out the entries of the phases that need weights, and fills in their ranks' weights. */
static void plan(const struct trace *trace, const struct phases *phases,
                 struct instance_weights *weights, uint64_t *instances, int16_t *rank_weights)
{
    double slight_ns = 1e9 * phases->useful_s / (double)phases->threads / 200;
    for (size_t label = 1; label <= phases->count; label++) {
        struct spread spread = spread_of(trace, phases, label);
        if (!phase_is_common(trace, phases, label) || spread.most > spread.fewest + 1 ||
            spread.variation < 0.1 || spread.furthest_ns < fmax(slight_ns, spread.average_ns / 25))
            continue;
        instances[label] = spread.most;
        weights->of[label].first = weights->count;
        weights->count += weights->of[label].count = MINIMUM(spread.most, (uint64_t)MOST_ENTRIES);
        for (size_t rank = 0; rank < trace->ranks.count; rank++)
            rank_weights[rank * (MAX_PHASES + 1) + label] = (int16_t)CLAMP(
                round(RANK_WEIGHT *
                      ((double)phases_share(phases, rank, label)->time_ns - spread.average_ns) /
                      spread.furthest_ns),
                -RANK_WEIGHT, RANK_WEIGHT);
    }
}

/* An instance in which the light ranks are the slower ones gets no weight: that is an imbalance
 * that moves, and not this one. */
static void normalize(struct instance_weights *weights, size_t label, uint64_t instances,
                      const exact_sum *sums)
{
    size_t first = weights->of[label].first, count = weights->of[label].count;
    double all = 0;
    for (size_t i = first; i < first + count; i++)
        all += fmax((double)sums[i], 0);
    for (size_t i = 0; i < count; i++) {
        uint64_t sharing = instances / count + (i < instances % count);
        weights->items[first + i] =
            all > 0 ? (float)(fmax((double)sums[first + i], 0) / all / (double)sharing) : 0;
    }
}

bool instances_weigh(const struct trace *trace, const struct focus *focus,
                     const struct phases *phases, struct instance_weights *weights,
                     struct error *error)
{
    static const struct walk walk = {"diagnosing",    .by_rank = true,     .most_jobs = 4,
                                     .start = start,  .visit = weigh_rank, .merge = merge,
                                     .finish = finish};
    size_t rank_bytes = trace->ranks.count * (MAX_PHASES + 1) * sizeof(int16_t);
    int16_t *rank_weights = allocate(1, rank_bytes);
    uint64_t instances[MAX_PHASES + 1] = {0};
    *weights = (struct instance_weights){0};
    plan(trace, phases, weights, instances, rank_weights);
    bool weighed = true;
    if (weights->count) {
        byte_array input = {0};
        BUFFER_PUT(&input, *focus);
        BUFFER_PUT(&input, *weights);
        cells_put(&input, &phases->cells);
        buffer_put(&input, rank_weights, rank_bytes);
        exact_sum *sums = allocate(weights->count, sizeof *sums);
        weighed = walk_run(trace, &walk, input.items, input.count, sums, error);
        weights->items = allocate(weights->capacity = weights->count, sizeof *weights->items);
        for (size_t label = 1; label <= phases->count; label++)
            normalize(weights, label, instances[label], sums);
        free(sums);
        ARRAY_FREE(&input);
    }
    free(rank_weights);
    return weighed;
}

void instances_put(byte_array *buffer, const struct instance_weights *weights)
{
    BUFFER_PUT(buffer, *weights);
    buffer_put(buffer, weights->items, weights->count * sizeof *weights->items);
}

struct instance_weights instances_view(const void **at)
{
    struct instance_weights weights =
        *(const struct instance_weights *)buffer_take(at, sizeof weights);
    weights.items = (float *)buffer_take(at, weights.count * sizeof *weights.items);
    return weights;
}
