#include "analyzer/profile/functions.h"

#include "analyzer/profile/tree_rows.h"
#include "formats/model/site_text.h"
#include "formats/model/totals.h"

#include <math.h>

struct function_sums {
    struct sampled_time inclusive, exclusive;
    struct sampled_time rank_inclusive, rank_exclusive;
    struct sampled_time busiest; /* the most inclusive time of one rank */
    struct cell_time *by_cell;
    uint32_t caller;    /* see struct function_profile */
    uint64_t last_path; /* so that a recursive function counts once in each */
};

static size_t function_count(const struct trace *trace)
{
    return function_of_routine(trace, (uint32_t)trace->routines.count);
}

struct function_tally function_tally_new(const struct trace *trace, bool maps_ranks)
{
    return (struct function_tally){attribution_new(trace),
                                   allocate(function_count(trace), sizeof(struct function_sums)),
                                   maps_ranks};
}

static void add_inclusive(struct function_tally *tally, uint32_t function, struct sampled_time time)
{
    struct function_sums *sums = &tally->sums[function];
    if (sums->rank_inclusive.time_ns == 0 && time.time_ns > 0)
        ARRAY_PUSH(&tally->of_rank, function);
    sampled_time_add(&sums->rank_inclusive, time);
}

static void add_to_cell(struct function_sums *sums, const struct profile *profile, size_t rank)
{
    size_t cell = rank / profile->ranks_per_cell;
    double ranks = (double)MINIMUM(profile->ranks_per_cell,
                                   profile->ranks.count - cell * profile->ranks_per_cell);
    if (!sums->by_cell)
        sums->by_cell = allocate(profile->side, sizeof *sums->by_cell);
    sums->by_cell[cell].inclusive_s += (float)(sums->rank_inclusive.time_ns / 1e9 / ranks);
    sums->by_cell[cell].exclusive_s += (float)(sums->rank_exclusive.time_ns / 1e9 / ranks);
}

static void close_rank(struct function_tally *tally, struct profile *profile, size_t rank)
{
    struct sampled_time most = {0};
    uint32_t top = 0;
    FOR_EACH (const uint32_t, function, &tally->of_rank) {
        struct function_sums *sums = &tally->sums[*function];
        sampled_time_add(&sums->inclusive, sums->rank_inclusive);
        sampled_time_add(&sums->exclusive, sums->rank_exclusive);
        if (tally->maps_ranks)
            add_to_cell(sums, profile, rank);
        if (sums->rank_inclusive.time_ns > sums->busiest.time_ns)
            sums->busiest = sums->rank_inclusive;
        if (*function && *function != function_of_unkept(tally->attribution.tree.trace) &&
            sums->rank_exclusive.time_ns > most.time_ns) {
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

static void add_nameless(struct function_tally *tally, uint32_t function, struct sampled_time time)
{
    add_inclusive(tally, function, time);
    tally->sums[function].rank_exclusive = time;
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
        double others = fmax(rest.samples, 0);
        add_nameless(tally, function_of_unkept(trace),
                     (struct sampled_time){each_ns * others, others});
        add_nameless(tally, 0,
                     (struct sampled_time){fmax(round(rest.time_ns - each_ns * others), 0), 0});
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

static bool lacks_symbol(const struct trace *trace, uint32_t function)
{
    return function < trace->tree.functions.count && function_lacks_symbol(&trace->tree, function);
}

static void find_named_callers(struct function_tally *tally)
{
    const struct function_tree *tree = &tally->attribution.tree;
    struct map time_ns = {0}; /* by (function, caller) */
    FOR_EACH (const struct function_node, node, &tree->nodes) {
        const struct function_node *above = node;
        while (node->own.time_ns >= 1 && lacks_symbol(tree->trace, above->function))
            above = &tree->nodes.items[above->parent];
        if (above == node)
            continue;
        struct map_entry *sum = map_place(&time_ns, node->function, above->function);
        map_fill(&time_ns, sum, sum->value + (uint64_t)node->own.time_ns);
        if ((double)sum->value > tally->sums[node->function].exclusive.time_ns / 2)
            tally->sums[node->function].caller = above->function;
    }
    map_free(&time_ns);
}

static int by_source_time(const void *left, const void *right)
{
    const struct source_profile *a = left, *b = right;
    return a->time.time_ns != b->time.time_ns ? COMPARE(b->time.time_ns, a->time.time_ns)
                                              : strcmp(a->name, b->name);
}

static void list_sources(const struct function_tally *tally, struct profile *profile)
{
    const struct call_tree *tree = &tally->attribution.tree.trace->tree;
    struct function_times *code = &profile->code;
    struct sampled_time *times = allocate(tree->files.count, sizeof *times);
    double nameless_ns = 0;
    for (uint32_t id = 1; id < tree->functions.count; id++) {
        sampled_time_add(&times[tree->functions.items[id].file], tally->sums[id].exclusive);
        nameless_ns += function_lacks_symbol(tree, id) ? tally->sums[id].exclusive.time_ns : 0;
    }
    for (uint32_t file = 1; file < tree->files.count; file++)
        if (times[file].time_ns > 0)
            ARRAY_PUSH(&code->sources,
                       (struct source_profile){profile_keep(profile, file_short_name(tree, file)),
                                               times[file]});
    ARRAY_SORT(&code->sources, by_source_time);
    code->lacks_symbols = nameless_ns > 0 && nameless_ns >= 0.1 * code->all.time_ns;
    free(times);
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
        struct function_sums *sums = &tally->sums[id];
        /* A function that matters on no rank is not worth the memory. */
        if (sums->busiest.time_ns <= 0.005 * code->all.time_ns / ranks) {
            free(sums->by_cell);
            sums->by_cell = NULL;
        }
        if (sums->inclusive.time_ns <= 0)
            continue;
        struct site_text location =
            function_location(&trace->tree, id < trace->tree.functions.count ? id : 0);
        ARRAY_PUSH(
            &code->functions,
            (struct function_profile){
                profile_keep(profile, function_tree_name(tree, id)),
                profile_keep(profile, location.text),
                sums->caller ? profile_keep(profile, function_tree_name(tree, sums->caller)) : NULL,
                sums->inclusive, sums->exclusive, balance_of(sums, ranks, code->from_samples),
                sums->by_cell});
    }
    ARRAY_SORT(&code->functions, by_own_time);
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
    find_named_callers(tally);
    list_functions(tally, profile);
    list_sources(tally, profile);
    if (code->functions.count != (code->unknown_ns > 0))
        tree_rows_make(&tally->attribution.tree, profile);
    else if (code->functions.count)
        free(code->functions.items[--code->functions.count].by_cell);
    attribution_free(&tally->attribution);
    ARRAY_FREE(&tally->of_rank);
    free(tally->sums);
}
