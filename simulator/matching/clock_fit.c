/* A message cannot be received before it is sent, so each gives a lower or an upper bound on the
 * difference between two ranks' clocks. For each pair of ranks, the run is divided into INTERVALS
 * and the tightest bounds of each are kept. A straight line (offset and drift) is fitted between
 * the lower and the upper ones. The pairs whose lines are known most precisely then form a spanning
 * tree of the ranks, and the lines are composed along it. */
#include "simulator/matching/clock_repair.h"

#include "common/heap.h"
#include "common/map.h"
#include "common/progress.h"
#include "simulator/replay/replay.h"

#include <math.h>

enum { INTERVALS = 16, MOST_PAIRS_PER_RANK = 32 };
enum side { LOWER, UPPER };

#define MOST_DRIFT 1e-3

/* About the latency of a message. A bound is off by that much, so the line keeps this distance from
 * it if the opposite bound leaves room. */
#define CLEARANCE_NS 5e3

struct bound {
    double time_ns, value_ns; /* the value is infinite where there is no bound */
};

/* Two ranks, low < high. The bounds are on what must be added to a time on the clock of `high` to
 * get the time on that of `low`. */
struct pair {
    int32_t low, high;
    struct bound bounds[2][INTERVALS];
    struct clock_line line;
    double width_ns; /* of the range of possible offsets: the smaller, the more precise the line */
};

struct fit {
    const struct trace *trace;
    ARRAY(struct pair) pairs;
    struct map index;
    uint8_t *pairs_of_rank;
    size_t most_pairs_per_rank;
    /* For each rank a linked list of its pairs, as index + 1. A pair is in two lists, so it has two
     * entries in `next_pair`. */
    uint32_t *first_pair, *next_pair;
    bool *placed; /* the rank is in a spanning tree */
};

/* NULL if the pair is new and `high` has too many already. Pairs with rank 0 are always kept,
 * because collectives on MPI_COMM_WORLD bound those from both sides. */
static struct pair *find_pair(struct fit *fit, int32_t low, int32_t high)
{
    uint64_t position = map_get(&fit->index, (uint64_t)low, (uint64_t)high);
    if (position)
        return &fit->pairs.items[position - 1];
    if (low > 0 && fit->pairs_of_rank[high] >= fit->most_pairs_per_rank)
        return NULL;
    fit->pairs_of_rank[high]++;
    ARRAY_PUSH(&fit->pairs, (struct pair){.low = low, .high = high});
    map_put(&fit->index, (uint64_t)low, (uint64_t)high, fit->pairs.count);
    struct pair *pair = ARRAY_LAST(&fit->pairs);
    for (size_t i = 0; i < INTERVALS; i++) {
        pair->bounds[LOWER][i].value_ns = -INFINITY;
        pair->bounds[UPPER][i].value_ns = INFINITY;
    }
    return pair;
}

static bool on_order(void *context, int32_t before, int64_t enter_ns, int32_t after,
                     int64_t leave_ns)
{
    struct fit *fit = context;
    struct pair *pair =
        before == after ? NULL : find_pair(fit, MINIMUM(before, after), MAXIMUM(before, after));
    if (!pair)
        return true;
    const struct thread *high = &fit->trace->threads.items[pair->high];
    enum side side = after == pair->high ? LOWER : UPPER;
    int64_t time_ns = side == LOWER ? leave_ns : enter_ns;
    double interval = INTERVALS * (double)(time_ns - high->begin_ns) /
                      (double)(high->end_ns - high->begin_ns + 1);
    struct bound *bound = &pair->bounds[side][(size_t)CLAMP(interval, 0, INTERVALS - 1)];
    double value_ns = (double)(side == LOWER ? enter_ns - leave_ns : leave_ns - enter_ns);
    if (side == LOWER ? value_ns > bound->value_ns : value_ns < bound->value_ns)
        *bound = (struct bound){(double)(time_ns - fit->trace->span.from_ns), value_ns};
    return true;
}

static bool on_message(void *context, const struct message *message)
{
    const struct thread *threads = ((struct fit *)context)->trace->threads.items;
    return on_order(context, threads[message->sender].rank, message->send_ns,
                    threads[message->receiver].rank, message->received_ns);
}

/* Finds the least and the greatest offset that the bounds allow at a given drift. Returns the width
 * of that range, which is negative if no offset satisfies them all. */
static double offset_range(const struct pair *pair, double drift, double *least_ns, double *most_ns)
{
    *least_ns = -INFINITY;
    *most_ns = INFINITY;
    for (size_t i = 0; i < INTERVALS; i++) {
        const struct bound *lower = &pair->bounds[LOWER][i], *upper = &pair->bounds[UPPER][i];
        *least_ns = fmax(*least_ns, lower->value_ns - drift * lower->time_ns);
        *most_ns = fmin(*most_ns, upper->value_ns - drift * upper->time_ns);
    }
    return *most_ns - *least_ns;
}

/* The width of the offset range is concave in the drift, so a ternary search finds its maximum. If
 * the lower and the upper bounds come from different times, it grows without limit. So a bisection
 * then finds the smallest drift that makes the range wide enough. */
static double best_drift(const struct pair *pair)
{
    double low = -MOST_DRIFT, high = MOST_DRIFT, least_ns, most_ns;
    for (int i = 0; i < 80; i++) {
        double left = low + (high - low) / 3, right = high - (high - low) / 3;
        if (offset_range(pair, left, &least_ns, &most_ns) <
            offset_range(pair, right, &least_ns, &most_ns))
            low = left;
        else
            high = right;
    }
    double closed = 0, open = low;
    for (int i = 0; i < 60 && offset_range(pair, open, &least_ns, &most_ns) > 2 * CLEARANCE_NS;
         i++) {
        double middle = (closed + open) / 2;
        *(offset_range(pair, middle, &least_ns, &most_ns) >= 2 * CLEARANCE_NS ? &open : &closed) =
            middle;
    }
    return open;
}

/* Changes as little as the bounds allow: no drift and no offset where none is needed. */
static void fit_pair(struct pair *pair)
{
    double least_ns, most_ns;
    pair->line.drift = offset_range(pair, 0, &least_ns, &most_ns) >= 0 ? 0 : best_drift(pair);
    double width_ns = offset_range(pair, pair->line.drift, &least_ns, &most_ns);
    double clearance_ns = fmin(width_ns / 2, CLEARANCE_NS);
    if (pair->line.drift == 0 && least_ns <= 0 && most_ns >= 0)
        pair->line.offset_ns = 0;
    else
        pair->line.offset_ns = least_ns > 0 ? least_ns + clearance_ns : most_ns - clearance_ns;
    pair->width_ns = fabs(width_ns);
}

/* The line of rank `to`, given that of the pair's other rank. */
static struct clock_line follow(const struct pair *pair, int32_t to, struct clock_line known)
{
    struct clock_line step = pair->line;
    if (to == pair->low)
        step =
            (struct clock_line){-step.offset_ns / (1 + step.drift), -step.drift / (1 + step.drift)};
    return (struct clock_line){known.offset_ns + step.offset_ns * (1 + known.drift),
                               known.drift + step.drift * (1 + known.drift)};
}

static void add_to_tree(struct fit *fit, heap *candidates, int32_t rank)
{
    fit->placed[rank] = true;
    for (uint32_t entry = fit->first_pair[rank]; entry;) {
        const struct pair *pair = &fit->pairs.items[entry - 1];
        heap_push(candidates, (int64_t)fmin(pair->width_ns, (double)MAX_TIME_NS), entry - 1);
        entry = fit->next_pair[2 * (size_t)(entry - 1) + (rank == pair->high)];
    }
}

/* Prim's algorithm for a minimum spanning tree, once for each connected set of ranks. */
static void grow_trees(struct fit *fit, struct clock_line *lines)
{
    fit->first_pair = allocate(fit->trace->ranks.count, sizeof *fit->first_pair);
    fit->next_pair = allocate(2 * fit->pairs.count, sizeof *fit->next_pair);
    fit->placed = allocate(fit->trace->ranks.count, sizeof *fit->placed);
    for (uint32_t i = 0; i < fit->pairs.count; i++) {
        const int32_t ends[2] = {fit->pairs.items[i].low, fit->pairs.items[i].high};
        for (size_t end = 0; end < 2; end++) {
            fit->next_pair[2 * (size_t)i + end] = fit->first_pair[ends[end]];
            fit->first_pair[ends[end]] = i + 1;
        }
    }
    heap candidates = {0};
    for (int32_t root = 0; (size_t)root < fit->trace->ranks.count; root++) {
        if (fit->placed[root])
            continue;
        lines[root] = (struct clock_line){0, 0};
        add_to_tree(fit, &candidates, root);
        while (candidates.count) {
            const struct pair *pair = &fit->pairs.items[heap_pop(&candidates).value];
            int32_t to = fit->placed[pair->low] ? pair->high : pair->low;
            if (fit->placed[to])
                continue;
            lines[to] = follow(pair, to, lines[pair->low + pair->high - to]);
            add_to_tree(fit, &candidates, to);
        }
    }
    ARRAY_FREE(&candidates);
    free(fit->first_pair);
    free(fit->next_pair);
    free(fit->placed);
}

bool clock_fit(const struct trace *trace, struct clock_line *lines, struct error *error)
{
    size_t affordable = trace_memory_share(trace) / 2 / sizeof(struct pair) / trace->ranks.count;
    struct fit fit = {.trace = trace,
                      .pairs_of_rank = allocate(trace->ranks.count, 1),
                      .most_pairs_per_rank = CLAMP(affordable, 2, MOST_PAIRS_PER_RANK)};
    struct replay_model model = {.context = &fit, .on_message = on_message, .on_order = on_order};
    struct replay_report report;
    progress_stage("comparing clocks", trace_steps(trace));
    bool fitted = replay_run(trace, &(struct rules){.set = RULES_PHYSICAL}, &model, &report, error);
    for (size_t i = 0; fitted && i < fit.pairs.count; i++)
        fit_pair(&fit.pairs.items[i]);
    if (fitted)
        grow_trees(&fit, lines);
    free(fit.pairs_of_rank);
    ARRAY_FREE(&fit.pairs);
    map_free(&fit.index);
    return fitted;
}
