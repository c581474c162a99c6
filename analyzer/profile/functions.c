#include "analyzer/profile/functions.h"

#include "formats/model/site_text.h"
#include "formats/model/totals.h"

#include <limits.h>
#include <math.h>

struct function_sums {
    struct sampled_time inclusive, exclusive;
    struct sampled_time rank_inclusive, rank_exclusive;
    struct sampled_time busiest; /* the most inclusive time of one rank */
    uint64_t last_path;          /* so that a recursive function counts once in each */
};

static size_t function_count(const struct trace *trace)
{
    return function_of_routine(trace, (uint32_t)trace->routines.count);
}

struct function_tally function_tally_new(const struct trace *trace)
{
    return (struct function_tally){attribution_new(trace),
                                   allocate(function_count(trace), sizeof(struct function_sums))};
}

static void add_inclusive(struct function_tally *tally, uint32_t function, struct sampled_time time)
{
    struct function_sums *sums = &tally->sums[function];
    if (sums->rank_inclusive.time_ns == 0 && time.time_ns > 0)
        ARRAY_PUSH(&tally->of_rank, function);
    sampled_time_add(&sums->rank_inclusive, time);
}

static void close_rank(struct function_tally *tally, struct profile *profile, size_t rank)
{
    struct sampled_time most = {0};
    uint32_t top = 0;
    FOR_EACH (const uint32_t, function, &tally->of_rank) {
        struct function_sums *sums = &tally->sums[*function];
        sampled_time_add(&sums->inclusive, sums->rank_inclusive);
        sampled_time_add(&sums->exclusive, sums->rank_exclusive);
        if (sums->rank_inclusive.time_ns > sums->busiest.time_ns)
            sums->busiest = sums->rank_inclusive;
        if (*function && sums->rank_exclusive.time_ns > most.time_ns) {
            most = sums->rank_exclusive;
            top = *function;
        }
        sums->rank_inclusive = sums->rank_exclusive = (struct sampled_time){0};
    }
    tally->of_rank.count = 0;
    if (top && (most.samples == 0 || most.samples >= LEAST_SAMPLES))
        profile->ranks.items[rank].function =
            profile_keep(profile, function_tree_name(&tally->attribution.tree, top));
}

void function_tally_end_rank(struct function_tally *tally, struct profile *profile, size_t rank)
{
    struct function_tree *tree = &tally->attribution.tree;
    FOR_EACH (const uint32_t, id, &tree->recent) {
        const struct function_node *node = &tree->nodes.items[*id];
        struct sampled_time time = node->recent;
        sampled_time_add(&profile->ranks.items[rank].useful, time);
        sampled_time_add(&tally->sums[node->function].rank_exclusive, time);
        tally->paths++;
        do {
            if (tally->sums[node->function].last_path != tally->paths)
                add_inclusive(tally, node->function, time);
            tally->sums[node->function].last_path = tally->paths;
            node = &tree->nodes.items[node->parent];
        } while (node != tree->nodes.items);
    }
    function_tree_forget_recent(tree);
    close_rank(tally, profile, rank);
}

/* A summary keeps only the functions that matter, so what is left has no name. */
void function_tally_take_totals(struct function_tally *tally, struct profile *profile)
{
    const struct trace *trace = tally->attribution.tree.trace;
    const struct function_totals *next = trace->totals->functions.items;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct rank_totals *totals = &trace->totals->ranks[rank];
        int64_t workers_ns = trace->flags & TRACE_MPI_ALONE ? 0 : totals->workers.useful_ns;
        struct sampled_time rest = {(double)(totals->main.useful_ns + workers_ns), totals->samples};
        double each_ns = attribution_sample_ns(
            rest, (double)trace->ranks.items[rank].facts[FACT_SAMPLE_INTERVAL_NS]);
        profile->ranks.items[rank].useful = rest;
        for (; next < ARRAY_END(&trace->totals->functions) && next->rank == rank; next++) {
            uint32_t function = site_function(&trace->tree, next->site);
            struct sampled_time own = {each_ns * next->exclusive, next->exclusive};
            add_inclusive(tally, function,
                          (struct sampled_time){each_ns * next->inclusive, next->inclusive});
            sampled_time_add(&tally->sums[function].rank_exclusive, own);
            sampled_time_add(&rest, (struct sampled_time){-own.time_ns, -own.samples});
        }
        rest = (struct sampled_time){fmax(round(rest.time_ns), 0), fmax(rest.samples, 0)};
        add_inclusive(tally, 0, rest);
        tally->sums[0].rank_exclusive = rest;
        close_rank(tally, profile, rank);
    }
}

/* Of n ranks with equal work, the one with most samples has about sqrt(2 ln n) times their root
 * more than the mean. A balance is given only if that chance cannot move it by more than a fifth.
 */
static double balance_of(const struct function_sums *sums, double ranks, bool from_samples)
{
    if (from_samples && sums->busiest.samples < fmax(2 * log(ranks) / (0.2 * 0.2), LEAST_SAMPLES))
        return NAN;
    return sums->inclusive.time_ns / ranks / sums->busiest.time_ns;
}

static int by_own_time(const void *left, const void *right)
{
    const struct function_profile *a = left, *b = right;
    if (a->exclusive.time_ns != b->exclusive.time_ns)
        return COMPARE(b->exclusive.time_ns, a->exclusive.time_ns);
    if (a->inclusive.time_ns != b->inclusive.time_ns)
        return COMPARE(b->inclusive.time_ns, a->inclusive.time_ns);
    return a->name != b->name ? strcmp(a->name, b->name) : strcmp(a->location, b->location);
}

static void list_functions(const struct function_tally *tally, struct profile *profile)
{
    const struct function_tree *tree = &tally->attribution.tree;
    const struct trace *trace = tree->trace;
    struct function_times *code = &profile->code;
    double ranks = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        ranks += rank_is_present(trace, rank);
    for (uint32_t id = 0; id < function_count(trace); id++) {
        const struct function_sums *sums = &tally->sums[id];
        if (sums->inclusive.time_ns <= 0)
            continue;
        struct site_text location =
            function_location(&trace->tree, id < trace->tree.functions.count ? id : 0);
        ARRAY_PUSH(&code->functions,
                   (struct function_profile){profile_keep(profile, function_tree_name(tree, id)),
                                             profile_keep(profile, location.text), sums->inclusive,
                                             sums->exclusive,
                                             balance_of(sums, ranks, code->from_samples)});
    }
    ARRAY_SORT(&code->functions, by_own_time);
}

struct branch {
    uint32_t node, parent;
    struct tree_row row;
};

/* Siblings come together, the smallest first. */
static int by_parent(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    return a->row.inclusive.time_ns != b->row.inclusive.time_ns
               ? COMPARE(a->row.inclusive.time_ns, b->row.inclusive.time_ns)
               : strcmp(b->row.name, a->row.name);
}

static void lay_out_tree(const struct function_tree *tree, struct profile *profile)
{
    const double least_share = 0.001;
    struct sampled_time *inclusive = allocate(tree->nodes.count, sizeof *inclusive);
    uint32_t *first_child = allocate(tree->nodes.count, sizeof *first_child); /* its index + 1 */
    ARRAY(struct branch) branches = {0}, due = {0};
    for (uint32_t i = (uint32_t)tree->nodes.count; i-- > 1;) {
        const struct function_node *node = &tree->nodes.items[i];
        sampled_time_add(&inclusive[i], node->own);
        sampled_time_add(&inclusive[node->parent], inclusive[i]);
        if (inclusive[i].time_ns >= least_share * profile->code.all.time_ns)
            ARRAY_PUSH(
                &branches,
                (struct branch){i,
                                node->parent,
                                {profile_keep(profile, function_tree_name(tree, node->function)), 0,
                                 inclusive[i], node->own}});
    }
    ARRAY_SORT(&branches, by_parent);
    for (uint32_t i = (uint32_t)branches.count; i > 0; i--)
        first_child[branches.items[i - 1].parent] = i;
    for (struct branch at = {.row.depth = UINT_MAX};; at = due.items[--due.count]) {
        if (at.node)
            ARRAY_PUSH(&profile->code.tree, at.row);
        for (size_t i = (size_t)first_child[at.node] - 1;
             i < branches.count && branches.items[i].parent == at.node; i++) {
            branches.items[i].row.depth = at.row.depth + 1;
            ARRAY_PUSH(&due, branches.items[i]);
        }
        if (!due.count)
            break;
    }
    ARRAY_FREE(&branches);
    ARRAY_FREE(&due);
    free(inclusive);
    free(first_child);
}

void function_tally_finish(struct function_tally *tally, struct profile *profile)
{
    const struct trace *trace = tally->attribution.tree.trace;
    struct function_times *code = &profile->code;
    FOR_EACH (const struct rank_profile, rank, &profile->ranks)
        sampled_time_add(&code->all, rank->useful);
    code->from_samples = tally->attribution.has_samples || trace->totals;
    code->note = profile_keep(profile, trace_text(trace, trace->notes[NOTE_SAMPLING]));
    code->unknown_ns = tally->sums[0].exclusive.time_ns;
    list_functions(tally, profile);
    if (code->functions.count == (code->unknown_ns > 0))
        code->functions.count = 0;
    else
        lay_out_tree(&tally->attribution.tree, profile);
    attribution_free(&tally->attribution);
    ARRAY_FREE(&tally->of_rank);
    free(tally->sums);
}
