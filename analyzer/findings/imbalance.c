/* The findings about work that is uneven over the ranks. Phases that are heavy on the same ranks
 * form a pattern, and the functions in which a pattern's excess lies each get a finding. */
#include "analyzer/findings/imbalance.h"

#include "analyzer/findings/chain_work.h"
#include "common/quantity.h"
#include "common/text.h"

/* A phase whose busiest rank exceeds the average by less is as even as a machine lets it be. */
#define LEAST_RELATIVE_EXCESS 0.05

struct imbalance imbalance_of(const struct diagnosis *diagnosis, uint32_t pools)
{
    const struct evidence *evidence = diagnosis->evidence;
    size_t ranks = diagnosis->context->trace->ranks.count, count = 0;
    struct imbalance imbalance = {allocate(ranks, sizeof *imbalance.work_ns)};
    double *work_ns = imbalance.work_ns;
    for (size_t rank = 0; rank < ranks; rank++) {
        bool runs = false;
        for (uint32_t left = pools; left; left &= left - 1) {
            size_t pool = (size_t)__builtin_ctz(left);
            work_ns[rank] += work_in(evidence, rank, pool)->work_ns;
            runs |= runs_in(diagnosis->context, rank, pool);
        }
        if (!runs) {
            work_ns[rank] = NAN;
            continue;
        }
        if (!count || work_ns[rank] > work_ns[imbalance.busiest])
            imbalance.busiest = rank;
        if (!count || work_ns[rank] < work_ns[imbalance.idlest])
            imbalance.idlest = rank;
        imbalance.average_ns += work_ns[rank];
        count++;
    }
    imbalance.average_ns /= (double)MAXIMUM(count, 1);
    imbalance.excess_ns = count ? work_ns[imbalance.busiest] - imbalance.average_ns : 0;
    return imbalance;
}

static double excess_of(const struct diagnosis *diagnosis, uint32_t pools)
{
    struct imbalance imbalance = imbalance_of(diagnosis, pools);
    free(imbalance.work_ns);
    return imbalance.excess_ns;
}

/* The cosine between the ranks' excesses in two pools: 1 if the same ranks are heavy in both. */
static double likeness(const struct diagnosis *diagnosis, size_t a, size_t b)
{
    const struct evidence *evidence = diagnosis->evidence;
    double both = 0, of_a = 0, of_b = 0;
    for (size_t rank = 0; rank < diagnosis->context->trace->ranks.count; rank++) {
        if (!runs_in(diagnosis->context, rank, a) || !runs_in(diagnosis->context, rank, b))
            continue;
        double x = work_in(evidence, rank, a)->work_ns - evidence->average_ns[a],
               y = work_in(evidence, rank, b)->work_ns - evidence->average_ns[b];
        both += x * y;
        of_a += x * x;
        of_b += y * y;
    }
    return both > 0 ? both / sqrt(of_a * of_b) : 0;
}

/* The part of the pool's imbalance that lies within the node. */
static double pool_sum(const struct diagnosis *diagnosis, size_t pool, uint32_t node)
{
    const struct run_traits *traits = &diagnosis->context->traits;
    double sum = 0;
    for (uint32_t label = 0; label < traits->labels; label++)
        if (traits->pools[label] == pool)
            sum += code_profile_sum(&diagnosis->run->findings->code, ACROSS_RANKS, label, node);
    return sum;
}

/* Of the pool's excess; nearly all counts as all. */
static double share_within(const struct diagnosis *diagnosis, size_t pool, uint32_t node)
{
    double all = pool_sum(diagnosis, pool, 0),
           share = node && all != 0 ? pool_sum(diagnosis, pool, node) / all : 1;
    return share > 0.9 ? 1 : share;
}

/* How the excess of the pools is spread over the functions. The caller frees it. */
static struct node_excess *spread_excess(const struct diagnosis *diagnosis, uint32_t pools,
                                         const double *excesses_ns)
{
    const struct run_traits *traits = &diagnosis->context->traits;
    double weights[MAX_PHASES + 1] = {0};
    for (size_t label = 0; label < traits->labels; label++) {
        size_t pool = traits->pools[label];
        double all = pool_sum(diagnosis, pool, 0);
        weights[label] = pools >> pool & 1 && all != 0 ? excesses_ns[pool] / all : 0;
    }
    return code_profile_excess(&diagnosis->run->findings->code, ACROSS_RANKS, weights);
}

struct own_part own_part_of(const struct diagnosis *diagnosis, uint32_t pools, uint32_t node)
{
    const rank_use_list *uses = &diagnosis->evidence->rank_uses;
    if (!node || !uses->count)
        return (struct own_part){NULL, INFINITY};
    size_t ranks = diagnosis->context->trace->ranks.count;
    struct imbalance all = imbalance_of(diagnosis, pools);
    double *over_ns = allocate(ranks, sizeof *over_ns),
           *variances = allocate(ranks, sizeof *variances);
    double sum_ns = 0, count = 0, left_ns = all.average_ns;
    FOR_EACH (const struct rank_use, use, uses) {
        if (use->node != node || !(pools >> diagnosis->context->traits.pools[use->label] & 1))
            continue;
        over_ns[use->rank] += use->time_ns;
        variances[use->rank] += use->variance;
        sum_ns += use->time_ns;
    }
    for (size_t rank = 0; rank < ranks; rank++)
        count += !isnan(all.work_ns[rank]);
    for (size_t rank = 0; rank < ranks; rank++) {
        over_ns[rank] -= sum_ns / count;
        /* Of many ranks, one has a few standard errors too much by chance. */
        left_ns = fmax(left_ns, all.work_ns[rank] - over_ns[rank] -
                                    sqrt((2 + 2 * log(count)) * variances[rank]));
    }
    struct own_part part = {over_ns, all.average_ns + all.excess_ns - left_ns};
    free(variances);
    free(all.work_ns);
    return part;
}

/* Imbalances that cancel over the whole run are not in the table's load balance. */
static bool explain_table(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    if (candidate->finding.saving_s > 2 * table_imbalance_s(diagnosis->run))
        candidate->finding.factor = METRIC_DEPENDENCY;
    if (candidate->finding.saving_s > 1.5 * table_imbalance_s(diagnosis->run))
        finding_say(&candidate->finding, " Elsewhere other ranks have more, so the table counts "
                                         "this waiting as serialization.");
    return true;
}

/* Ranks that lack a phase may be busy with another meanwhile, or do the same work at another place.
 * Evening out then saves no more than it does for those together. */
static double most_saving_ns(const struct diagnosis *diagnosis, uint32_t pools)
{
    const struct run_traits *traits = &diagnosis->context->traits;
    bool has_uncommon = false;
    for (size_t label = 1; label < traits->labels; label++)
        has_uncommon |= !traits->pools[label];
    if (pools == 1)
        return excess_of(diagnosis, 1U << traits->labels);
    double own_ns = excess_of(diagnosis, pools), pooled_ns = excess_of(diagnosis, pools | 1);
    return has_uncommon && pooled_ns < own_ns / 2 ? pooled_ns : INFINITY;
}

/* Proposes to even out what lies within blame.covered and has not been proposed yet. Gives how much
 * of the excess that is, or 0 if it is too little. */
static double propose_culprit(struct diagnosis *diagnosis, uint32_t pools,
                              const double *excesses_ns, struct blame blame)
{
    struct scenario scenario = {0};
    uint32_t changed = 0;
    double excess_ns = 0;
    for (size_t pool = 0; pool < diagnosis->evidence->labels; pool++) {
        double share = fmin(share_within(diagnosis, pool, blame.covered),
                            1 - share_explained(diagnosis, pool));
        if (!(pools >> pool & 1) || share < 0.1)
            continue;
        scenario.evened[pool] = share;
        changed |= 1U << pool;
        excess_ns += share * excesses_ns[pool];
    }
    if (!changed)
        return 0;
    struct own_part part = own_part_of(diagnosis, changed, blame.isolated);
    double most_ns = most_saving_ns(diagnosis, changed);
    free(part.over_average_ns);
    /* For pools that lie apart, the sum of their excesses is more than the excess of their sum. */
    most_ns =
        fmin(most_ns, part.most_saving_ns + fmax(excess_ns - excess_of(diagnosis, changed), 0));
    most_ns = changed & diagnosis->context->traits.by_visits ? fmin(most_ns, excess_ns) : most_ns;
    if (fmin(excess_ns, most_ns) < notable_ns(diagnosis))
        return 0;
    struct candidate *candidate = candidate_add(diagnosis, scenario, FROM_BASELINE);
    candidate->most_saving_s = most_ns / 1e9;
    candidate->conclude = explain_table;
    struct node_excess *own = spread_excess(diagnosis, changed, excesses_ns);
    describe_imbalance(diagnosis, changed, changed, own, blame, &candidate->finding);
    free(own);
    for (size_t pool = 0; pool <= MAX_PHASES; pool++)
        diagnosis->balanced.evened[pool] += scenario.evened[pool];
    return fmin(excess_ns, most_ns);
}

/* True if the blamed code is the work of a chain, which is left to serialization.c. */
static bool set_chain_aside(struct diagnosis *diagnosis, uint32_t pools, struct blame blame)
{
    struct imbalance all = imbalance_of(diagnosis, pools);
    free(all.work_ns);
    if (!is_work_of_chain(diagnosis, pools, blame.inner, all.busiest, all.idlest))
        return false;
    for (size_t pool = 0; pool < diagnosis->evidence->labels; pool++)
        if (pools >> pool & 1)
            diagnosis->chain_shares[pool] += fmax(share_within(diagnosis, pool, blame.covered), 0);
    return true;
}

static double propose_pattern(struct diagnosis *diagnosis, uint32_t pools,
                              const double *excesses_ns)
{
    enum { MOST_CULPRITS = 3 };
    const struct code_tree *tree = &diagnosis->run->findings->code.tree;
    struct node_excess *nodes = spread_excess(diagnosis, pools, excesses_ns);
    struct blame first = blame_find(tree, nodes);
    double proposed_ns = 0;
    bool has_chain = false;
    for (size_t i = 0; i < MOST_CULPRITS; i++) {
        struct blame blame = blame_find(tree, nodes);
        if (set_chain_aside(diagnosis, pools, blame))
            has_chain = true;
        else if (blame.covered || !i || proposed_ns > 0 || has_chain)
            proposed_ns += propose_culprit(diagnosis, pools, excesses_ns, blame);
        if (!blame.covered)
            break;
        blame_remove(tree, nodes, blame.covered);
    }
    free(nodes);
    /* Functions that are heavy on different ranks save something only together. */
    if (proposed_ns == 0 && first.isolated && !has_chain)
        return propose_culprit(diagnosis, pools, excesses_ns,
                               (struct blame){first.named, first.inner});
    return proposed_ns;
}

/* For an imbalance that is spread thinly over many phases, or over ranks that run different ones.
 */
static void propose_whole(struct diagnosis *diagnosis, const double *excesses_ns)
{
    size_t labels = diagnosis->evidence->labels;
    uint32_t pools = 0;
    for (size_t pool = 0; pool < labels; pool++)
        pools |= (uint32_t)(likeness(diagnosis, pool, labels) > 0.5) << pool;
    struct node_excess *nodes = spread_excess(diagnosis, pools, excesses_ns);
    struct blame blame = blame_find(&diagnosis->run->findings->code.tree, nodes);
    struct finding *finding =
        &candidate_add(diagnosis, (struct scenario){CHANGE_IMBALANCE}, FROM_BASELINE)->finding;
    describe_imbalance(diagnosis, 1U << labels, pools ? pools : ~0U, nodes, blame, finding);
    finding_say(finding,
                " The saving assumes that the others take it over in the time that they now wait.");
    diagnosis->balanced.changes |= CHANGE_IMBALANCE;
    free(nodes);
}

/* Whether the busiest rank's slow core explains so much of its excess in the pools that the rest is
 * not worth a finding. The run then gets a note. With counters this is never so, as the finding
 * itself then tells slower work from more work. */
static bool is_due_to_slow_core(const struct diagnosis *diagnosis, uint32_t pools)
{
    /* An application may slow down that much more than the recorder's test does. */
    const double most_response = 1.4;
    if (!diagnosis->paces.matter || !isnan(diagnosis->run->values[METRIC_IPC]) ||
        pools & diagnosis->context->traits.by_visits)
        return false;
    struct imbalance all = imbalance_of(diagnosis, pools);
    struct findings *findings = diagnosis->run->findings;
    free(all.work_ns);
    double slow_ns = slow_core_ns(&diagnosis->paces, diagnosis->evidence, all.busiest, pools);
    if (all.excess_ns - most_response * slow_ns >= fmin(notable_ns(diagnosis), all.excess_ns / 2))
        return false;
    if (all.excess_ns >= notable_ns(diagnosis))
        TEXT_PRINT(findings->slow_core,
                   "the core of rank %zu was %.0f%% slower than the average for %s of the run, by "
                   "a test that the recorder makes. That explains %s of imbalance, which is no "
                   "fault of the program and has no finding",
                   all.busiest, 100 * slow_ns / all.average_ns,
                   pools >> diagnosis->evidence->labels ? "all" : "a part",
                   quantity_time(all.excess_ns / 1e9).text);
    return true;
}

void propose_load_imbalance(struct diagnosis *diagnosis)
{
    enum { MOST_PATTERNS = 3 };
    const struct evidence *evidence = diagnosis->evidence;
    double excesses_ns[MAX_PHASES + 1] = {0}, explained_ns = 0;
    uint32_t uneven = 0;
    for (size_t pool = 0; pool < evidence->labels; pool++) {
        excesses_ns[pool] =
            excess_of(diagnosis, 1U << pool) +
            fmin(evidence->hidden_ns[pool], fmax(1e9 * table_serialization_s(diagnosis->run), 0));
        uneven |=
            (uint32_t)(excesses_ns[pool] > LEAST_RELATIVE_EXCESS * evidence->average_ns[pool] &&
                       !is_due_to_slow_core(diagnosis, 1U << pool))
            << pool;
    }
    size_t first_candidate = diagnosis->candidates.count;
    for (size_t i = 0; i < MOST_PATTERNS && uneven; i++) {
        size_t worst = (size_t)__builtin_ctz(uneven);
        for (size_t pool = 0; pool < evidence->labels; pool++)
            worst = uneven >> pool & 1 && excesses_ns[pool] > excesses_ns[worst] ? pool : worst;
        uint32_t pattern = 1U << worst;
        for (size_t pool = 0; pool < evidence->labels; pool++)
            pattern |= (uint32_t)(uneven >> pool & 1 && likeness(diagnosis, pool, worst) > 0.7)
                       << pool;
        uneven &= ~pattern;
        explained_ns += propose_pattern(diagnosis, pattern, excesses_ns);
    }
    double whole_ns = excess_of(diagnosis, 1U << evidence->labels);
    if (whole_ns < notable_ns(diagnosis) || explained_ns > whole_ns / 2 ||
        is_due_to_slow_core(diagnosis, 1U << evidence->labels))
        return;
    diagnosis->candidates.count = first_candidate;
    diagnosis->balanced = diagnosis->baseline;
    propose_whole(diagnosis, excesses_ns);
}
