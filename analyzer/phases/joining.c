/* Decides which labels are the same code. doc/structure.md gives the rules. */
#include "analyzer/metrics/useful_time.h"
#include "analyzer/phases/code.h"
#include "analyzer/phases/refine.h"
#include "formats/model/attribution.h"

struct joining {
    const struct trace *trace;
    const struct tally *tally;
    struct code_tree code;
    struct stretch largest[MAX_LABELS + 1];
    struct map samples[MAX_LABELS + 1]; /* of each label, by node of `code` */
    double sample_counts[MAX_LABELS + 1];
};

enum verdict { UNKNOWN, SAME, DIFFERENT };

static bool on_different_threads(const struct joining *joining, uint32_t a, uint32_t b)
{
    const struct tally *tally = joining->tally;
    uint64_t common = 0, most = MINIMUM(tally->totals[a].bursts, tally->totals[b].bursts) / 4;
    for (size_t i = 0; i < joining->trace->threads.count * tally->labels && common <= most;
         i += tally->labels)
        common += MINIMUM(tally->shares[i + a].bursts, tally->shares[i + b].bursts);
    return common <= most;
}

static enum verdict compare_ipc(const struct joining *joining, uint32_t a, uint32_t b)
{
    const uint64_t *of_a = joining->tally->totals[a].counters,
                   *of_b = joining->tally->totals[b].counters;
    uint32_t instructions = useful_time_counter(joining->trace, USED_INSTRUCTIONS),
             cycles = useful_time_counter(joining->trace, USED_CYCLES);
    if (instructions == NO_ID || cycles == NO_ID || !of_a[cycles] || !of_b[cycles])
        return UNKNOWN;
    double ratio = (double)of_a[instructions] / (double)of_a[cycles] * (double)of_b[cycles] /
                   (double)of_b[instructions];
    return fabs(log(ratio)) < 0.15 ? SAME : DIFFERENT;
}

static double mean_ns(const struct joining *joining, uint32_t label)
{
    const struct label_totals *totals = &joining->tally->totals[label];
    return (double)totals->time_ns / (double)totals->bursts;
}

static double length_distance(const struct joining *joining, uint32_t a, uint32_t b)
{
    return fabs(log(mean_ns(joining, a) / mean_ns(joining, b)));
}

/* By the share of samples that both have in the same call paths. With `allows_more`, the one with
 * longer bursts may run further functions too. */
static enum verdict compare_samples(const struct joining *joining, uint32_t a, uint32_t b,
                                    bool allows_more)
{
    const double *counts = joining->sample_counts;
    double fewer = fmin(counts[a], counts[b]), common = 0;
    if (fewer < LEAST_SAMPLES / 2.0)
        return UNKNOWN;
    double shorter_ns = fmin(mean_ns(joining, a), mean_ns(joining, b));
    double scale_a = allows_more ? mean_ns(joining, a) / shorter_ns : 1,
           scale_b = allows_more ? mean_ns(joining, b) / shorter_ns : 1;
    /* The sum is of whole numbers, so that the order of the entries does not matter. */
    const struct map *of_a = &joining->samples[a], *of_b = &joining->samples[b];
    for (const struct map_entry *in_a = of_a->entries; in_a < of_a->entries + of_a->capacity;
         in_a++)
        if (in_a->value)
            common += round(1e9 * fmin(scale_a * (double)in_a->value / counts[a],
                                       scale_b * (double)map_get(of_b, in_a->a, 0) / counts[b]));
    /* Two draws from one distribution differ by about this much. */
    double chance = 0.4 * sqrt((double)(MINIMUM(of_a->count, of_b->count) - 1) / fewer);
    return common / 1e9 >= fmax(0.7 - chance, 0.35) ? SAME : DIFFERENT;
}

/* Whether both calls are made by one function on one path, as the send and the receive of an
 * exchange are. The workers of a team have no site for a barrier that the main thread has one for.
 */
static bool are_neighbours(struct joining *joining, place_id a, place_id b)
{
    const struct trace *trace = joining->trace;
    if (!place_site(a) || !place_site(b))
        return place_routine(a) == place_routine(b) || (!place_is_known(a) && !place_is_known(b));
    if (place_kind(a) != STEP_CALL || place_kind(b) != STEP_CALL)
        return a == b;
    return code_node_of_site(&joining->code, trace,
                             site_beyond_wrappers(&trace->tree, place_site(a))) ==
           code_node_of_site(&joining->code, trace,
                             site_beyond_wrappers(&trace->tree, place_site(b)));
}

/* Whether `b` has nearly all bursts between its places, and `a` some that are about as long. */
static bool is_rare_variant(const struct joining *joining, uint32_t a, uint32_t b)
{
    const struct stretch *largest = joining->largest;
    uint64_t bursts = 0;
    for (size_t label = 1; label < joining->tally->labels; label++)
        if (largest[label].before == largest[b].before && largest[label].after == largest[b].after)
            bursts += joining->tally->totals[label].bursts;
    return 10 * joining->tally->totals[b].bursts >= 9 * bursts &&
           length_distance(joining, a, b) < log(2);
}

static bool is_between_calls(const struct stretch *stretch)
{
    return place_kind(stretch->before) == STEP_CALL && place_kind(stretch->after) == STEP_CALL;
}

static bool are_same_code(struct joining *joining, uint32_t a, uint32_t b)
{
    const struct stretch *x = &joining->largest[a], *y = &joining->largest[b];
    bool known = stretch_is_known(x->before, x->after) && stretch_is_known(y->before, y->after),
         shares_start = x->before == y->before && place_is_known(x->before) == known,
         shares_end = x->after == y->after && place_is_known(x->after) == known,
         shares_an_end = shares_start || shares_end, apart = on_different_threads(joining, a, b);
    enum verdict ipc = compare_ipc(joining, a, b);
    if (x->before == y->before && x->after == y->after)
        return is_rare_variant(joining, a, b) ||
               (known ? apart || ipc == SAME : apart && ipc != DIFFERENT);
    enum verdict samples = compare_samples(joining, a, b, apart && shares_an_end);
    if (samples != UNKNOWN)
        return samples == SAME &&
               (shares_an_end || (apart && is_between_calls(x) && is_between_calls(y)));
    if (ipc == DIFFERENT)
        return false;
    double lengths = length_distance(joining, a, b);
    if (apart)
        return (shares_an_end && lengths < 0.25) ||
               ((shares_an_end || known) && are_neighbours(joining, x->before, y->before) &&
                are_neighbours(joining, x->after, y->after) &&
                lengths < log(known && shares_an_end ? 10 : 2));
    /* The first bursts of a loop come from another call than the rest. They are far fewer, and as
     * long. `a` has less time than `b`. */
    return shares_end && lengths < 0.2 &&
           2 * joining->tally->totals[a].bursts <= joining->tally->totals[b].bursts;
}

/* The label with more time than `a` that is the same code, or else `a`. Of several, it is the one
 * with most ends in common, and then with the nearest length. */
static uint32_t find_partner(struct joining *joining, uint32_t a)
{
    const struct stretch *largest = joining->largest;
    uint32_t partner = a;
    double least = INFINITY;
    for (uint32_t b = 1; b < a; b++) {
        double distance =
            length_distance(joining, a, b) + 100 * ((largest[a].before != largest[b].before) +
                                                    (largest[a].after != largest[b].after));
        if (distance < least && are_same_code(joining, a, b)) {
            least = distance;
            partner = b;
        }
    }
    return partner;
}

static void describe_labels(struct joining *joining, const struct cells *cells)
{
    stretch_list list = stretches_list(cells);
    for (size_t i = list.count; i-- > 0;)
        joining->largest[list.items[i].label] = list.items[i];
    ARRAY_FREE(&list);
    const struct map *samples = &joining->tally->samples;
    for (size_t i = 0; i < samples->capacity; i++) {
        const struct map_entry *count = &samples->entries[i];
        if (!count->value)
            continue;
        map_add(&joining->samples[count->a],
                code_node_of_site(&joining->code, joining->trace, (uint32_t)count->b), 0,
                count->value);
        joining->sample_counts[count->a] += (double)count->value;
    }
}

bool refine_join(const struct trace *trace, struct cells *cells, const struct tally *tally)
{
    struct joining joining = {trace, tally, code_tree_new()};
    uint32_t into[MAX_LABELS + 1] = {0};
    bool joined = false;
    describe_labels(&joining, cells);
    for (uint32_t a = 1; a < tally->labels; a++) {
        into[a] = a;
        into[a] = into[find_partner(&joining, a)];
        joined |= into[a] != a;
    }
    FOR_EACH (struct cell, cell, cells)
        cell->label = into[cell->label];
    for (size_t label = 0; label < tally->labels; label++)
        map_free(&joining.samples[label]);
    code_tree_free(&joining.code);
    return joined;
}
