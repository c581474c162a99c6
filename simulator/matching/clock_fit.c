/* Each message bounds the difference of two clocks from one side. For a pair of ranks the tightest
 * bounds of each stretch of the run are kept, and a line is laid between them. The pairs with the
 * narrowest corridors then form a tree, along which the lines add up. */
#include "simulator/matching/clock_fit.h"

#include "common/heap.h"
#include "common/map.h"
#include "common/progress.h"
#include "simulator/replay/replay.h"

#include <math.h>

enum { STRETCHES = 16, MOST_PAIRS_PER_RANK = 32 };
enum side { LOWER, UPPER };

#define MOST_DRIFT 1e-3

/* A usual latency: how far to keep from a bound when the opposite one is far away. */
#define CLEARANCE_NS 5e3

struct bound {
    double time_ns, value_ns; /* the value is infinite where there is no bound */
};

/* Bounds on what must be added to the clock of `high` to get that of `low`, at times of `high`. */
struct pair {
    int32_t low, high;
    struct bound bounds[2][STRETCHES];
    struct clock_line line;
    double width_ns;
};

struct survey {
    const struct trace *trace;
    struct error *error;
    ARRAY(struct pair) pairs;
    struct map index;
    uint8_t *pairs_of_rank;
    size_t most_pairs_per_rank;
};

static bool find_pair(struct survey *survey, int32_t low, int32_t high, struct pair **pair)
{
    uint64_t position = map_get(&survey->index, (uint64_t)low, (uint64_t)high);
    *pair = position ? &survey->pairs.items[position - 1] : NULL;
    /* Rank 0 is the centre of the world's collectives, which bound a clock from both sides. */
    if (position || (low > 0 && survey->pairs_of_rank[high] >= survey->most_pairs_per_rank))
        return true;
    survey->pairs_of_rank[high]++;
    if (!ARRAY_PUSH(&survey->pairs, (struct pair){.low = low, .high = high}) ||
        !map_put(&survey->index, (uint64_t)low, (uint64_t)high, survey->pairs.count))
        return FAIL_MEMORY(survey->error);
    *pair = ARRAY_LAST(&survey->pairs);
    for (size_t i = 0; i < STRETCHES; i++) {
        (*pair)->bounds[LOWER][i].value_ns = -INFINITY;
        (*pair)->bounds[UPPER][i].value_ns = INFINITY;
    }
    return true;
}

static bool on_order(void *context, int32_t before, int64_t enter_ns, int32_t after,
                     int64_t leave_ns)
{
    struct survey *survey = context;
    struct pair *pair = NULL;
    if (before != after &&
        !find_pair(survey, MINIMUM(before, after), MAXIMUM(before, after), &pair))
        return false;
    if (!pair)
        return true;
    const struct thread *high = &survey->trace->threads.items[pair->high];
    enum side side = after == pair->high ? LOWER : UPPER;
    int64_t time_ns = side == LOWER ? leave_ns : enter_ns;
    double place = STRETCHES * (double)(time_ns - high->begin_ns) /
                   (double)(high->end_ns - high->begin_ns + 1);
    struct bound *bound = &pair->bounds[side][(size_t)CLAMP(place, 0, STRETCHES - 1)];
    double value_ns = (double)(side == LOWER ? enter_ns - leave_ns : leave_ns - enter_ns);
    if (side == LOWER ? value_ns > bound->value_ns : value_ns < bound->value_ns)
        *bound = (struct bound){(double)(time_ns - survey->trace->span.from_ns), value_ns};
    return true;
}

static bool on_message(void *context, const struct message *message)
{
    const struct thread *threads = ((struct survey *)context)->trace->threads.items;
    return on_order(context, threads[message->sender].rank, message->send_ns,
                    threads[message->receiver].rank, message->received_ns);
}

/* The offsets that the bounds allow at a given drift; negative if none. */
static double corridor(const struct pair *pair, double drift, double *least_ns, double *most_ns)
{
    *least_ns = -INFINITY;
    *most_ns = INFINITY;
    for (size_t i = 0; i < STRETCHES; i++) {
        const struct bound *lower = &pair->bounds[LOWER][i], *upper = &pair->bounds[UPPER][i];
        *least_ns = fmax(*least_ns, lower->value_ns - drift * lower->time_ns);
        *most_ns = fmin(*most_ns, upper->value_ns - drift * upper->time_ns);
    }
    return *most_ns - *least_ns;
}

/* The corridor's width is concave in the drift. Where it grows without end, as when the two kinds
 * of bound come from different times, the least drift that opens it is taken. */
static double best_drift(const struct pair *pair)
{
    double low = -MOST_DRIFT, high = MOST_DRIFT, least_ns, most_ns;
    for (int i = 0; i < 80; i++) {
        double left = low + (high - low) / 3, right = high - (high - low) / 3;
        if (corridor(pair, left, &least_ns, &most_ns) < corridor(pair, right, &least_ns, &most_ns))
            low = left;
        else
            high = right;
    }
    double closed = 0, open = low;
    for (int i = 0; i < 60 && corridor(pair, open, &least_ns, &most_ns) > 2 * CLEARANCE_NS; i++) {
        double middle = (closed + open) / 2;
        *(corridor(pair, middle, &least_ns, &most_ns) >= 2 * CLEARANCE_NS ? &open : &closed) =
            middle;
    }
    return open;
}

/* Changes as little as the bounds allow: no drift and no offset where none is needed. */
static void fit_pair(struct pair *pair)
{
    double least_ns, most_ns;
    pair->line.drift = corridor(pair, 0, &least_ns, &most_ns) >= 0 ? 0 : best_drift(pair);
    double width_ns = corridor(pair, pair->line.drift, &least_ns, &most_ns);
    double clearance_ns = fmin(width_ns / 2, CLEARANCE_NS);
    if (pair->line.drift == 0 && least_ns <= 0 && most_ns >= 0)
        pair->line.offset_ns = 0;
    else
        pair->line.offset_ns = least_ns > 0 ? least_ns + clearance_ns : most_ns - clearance_ns;
    pair->width_ns = fabs(width_ns);
}

/* The line of one end of the pair, given that of the other. */
static struct clock_line follow(const struct pair *pair, int32_t to, struct clock_line known)
{
    struct clock_line step = pair->line;
    if (to == pair->low)
        step =
            (struct clock_line){-step.offset_ns / (1 + step.drift), -step.drift / (1 + step.drift)};
    return (struct clock_line){known.offset_ns + step.offset_ns * (1 + known.drift),
                               known.drift + step.drift * (1 + known.drift)};
}

struct tree {
    const struct survey *survey;
    uint32_t *first_pair; /* per rank; pair + 1 */
    uint32_t *next_pair;  /* two per pair: in the lists of its low and of its high rank */
    bool *placed;
};

static bool offer_pairs(struct tree *tree, heap *candidates, int32_t rank)
{
    tree->placed[rank] = true;
    for (uint32_t link = tree->first_pair[rank]; link;) {
        const struct pair *pair = &tree->survey->pairs.items[link - 1];
        if (!heap_push(candidates, (int64_t)fmin(pair->width_ns, (double)MAX_TIME_NS), link - 1))
            return false;
        link = tree->next_pair[2 * (size_t)(link - 1) + (rank == pair->high)];
    }
    return true;
}

/* Prim's algorithm. */
static bool grow_trees(struct tree *tree, struct clock_line *lines)
{
    const struct survey *survey = tree->survey;
    for (uint32_t i = 0; i < survey->pairs.count; i++) {
        const int32_t ends[2] = {survey->pairs.items[i].low, survey->pairs.items[i].high};
        for (size_t end = 0; end < 2; end++) {
            tree->next_pair[2 * (size_t)i + end] = tree->first_pair[ends[end]];
            tree->first_pair[ends[end]] = i + 1;
        }
    }
    heap candidates = {0};
    bool grown = true;
    for (int32_t root = 0; grown && (size_t)root < survey->trace->ranks.count; root++) {
        if (tree->placed[root])
            continue;
        lines[root] = (struct clock_line){0, 0};
        grown = offer_pairs(tree, &candidates, root);
        while (grown && candidates.count) {
            const struct pair *pair = &survey->pairs.items[heap_pop(&candidates).value];
            int32_t to = tree->placed[pair->low] ? pair->high : pair->low;
            if (tree->placed[to])
                continue;
            lines[to] = follow(pair, to, lines[pair->low + pair->high - to]);
            grown = offer_pairs(tree, &candidates, to);
        }
    }
    ARRAY_FREE(&candidates);
    return grown;
}

static bool combine(const struct survey *survey, struct clock_line *lines)
{
    size_t ranks = survey->trace->ranks.count;
    struct tree tree = {survey, calloc(ranks, sizeof(uint32_t)),
                        calloc(2 * survey->pairs.count + 1, sizeof(uint32_t)),
                        calloc(ranks, sizeof(bool))};
    bool combined = tree.first_pair && tree.next_pair && tree.placed && grow_trees(&tree, lines);
    free(tree.first_pair);
    free(tree.next_pair);
    free(tree.placed);
    return combined || FAIL_MEMORY(survey->error);
}

bool clock_fit(const struct trace *trace, struct clock_line *lines, struct error *error)
{
    size_t affordable = trace_memory_share(trace) / 2 / sizeof(struct pair) / trace->ranks.count;
    struct survey survey = {.trace = trace,
                            .error = error,
                            .pairs_of_rank = calloc(trace->ranks.count, 1),
                            .most_pairs_per_rank = CLAMP(affordable, 2, MOST_PAIRS_PER_RANK)};
    struct replay_model model = {
        .context = &survey, .on_message = on_message, .on_order = on_order};
    struct replay_report report;
    progress_stage("comparing clocks", trace_steps(trace));
    bool fitted = (survey.pairs_of_rank || FAIL_MEMORY(error)) &&
                  replay_run(trace, &(struct rules){.set = RULES_PHYSICAL}, &model, &report, error);
    for (size_t i = 0; fitted && i < survey.pairs.count; i++)
        fit_pair(&survey.pairs.items[i]);
    fitted = fitted && combine(&survey, lines);
    free(survey.pairs_of_rank);
    ARRAY_FREE(&survey.pairs);
    map_free(&survey.index);
    return fitted;
}
