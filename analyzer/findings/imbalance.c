/* The findings about uneven work, and about the waiting that would remain if it were even. */
#include "analyzer/findings/candidates.h"
#include "common/quantity.h"
#include "common/text.h"

#include <math.h>

/* Of the work in one phase, or in all. */
struct imbalance {
    size_t label, busiest, idlest;
    double excess_ns; /* of the busiest rank over the average */
};

static struct imbalance imbalance_of(const struct diagnosis *diagnosis, size_t label)
{
    const struct evidence *evidence = diagnosis->evidence;
    struct imbalance imbalance = {label, .idlest = evidence->idlest[label]};
    for (size_t rank = 0; rank < diagnosis->context->trace->ranks.count; rank++)
        if (*work_in(evidence, rank, label) > *work_in(evidence, imbalance.busiest, label))
            imbalance.busiest = rank;
    imbalance.excess_ns =
        *work_in(evidence, imbalance.busiest, label) - evidence->average_ns[label];
    return imbalance;
}

/* "rank 3" or "ranks 0-3, 8": those that exceed the average by more than half as much as the
 * busiest. */
static void name_heavy_ranks(const struct diagnosis *diagnosis, const struct imbalance *imbalance,
                             char *text, size_t size)
{
    enum { MOST_RANGES = 5 };
    const struct evidence *evidence = diagnosis->evidence;
    size_t ranks = diagnosis->context->trace->ranks.count;
    char list[256] = "";
    double bar_ns = evidence->average_ns[imbalance->label] + imbalance->excess_ns / 2;
    size_t ranges = 0, count = 0, unlisted = 0;
    for (size_t first = 0, last; first < ranks; first = last + 1) {
        for (last = first; *work_in(evidence, first, imbalance->label) > bar_ns &&
                           last + 1 < ranks &&
                           *work_in(evidence, last + 1, imbalance->label) > bar_ns;)
            last++;
        if (*work_in(evidence, first, imbalance->label) <= bar_ns)
            continue;
        count += last - first + 1;
        if (++ranges > MOST_RANGES)
            unlisted += last - first + 1;
        else
            text_print(list + strlen(list), sizeof list - strlen(list),
                       last > first ? "%s%zu-%zu" : "%s%zu", ranges > 1 ? ", " : "", first, last);
    }
    text_print(text, size, unlisted ? "rank%s %s and %zu more" : "rank%s %s", plural(count), list,
               unlisted);
}

static void describe(const struct diagnosis *diagnosis, const struct imbalance *imbalance,
                     size_t phase, struct finding *finding)
{
    const struct evidence *evidence = diagnosis->evidence;
    char heavy[320], where[1100] = "";
    bool whole = imbalance->label == evidence->labels;
    name_heavy_ranks(diagnosis, imbalance, heavy, sizeof heavy);
    if (phase) {
        TEXT_PRINT(finding->location, "%s", diagnosis->run->phases->items[phase - 1].location);
        TEXT_PRINT(where, " %s runs %s.", whole ? "The most uneven part" : "It", finding->location);
    }
    finding->label = whole ? 0 : (uint32_t)phase;
    TEXT_PRINT(finding->message,
               "%sis uneven, and heaviest on %s: up to %s, against %s on average and %s on rank "
               "%zu.%s Spread it evenly%s.",
               whole ? "The work " : "", heavy,
               quantity_time(*work_in(evidence, imbalance->busiest, imbalance->label) / 1e9).text,
               quantity_time(evidence->average_ns[imbalance->label] / 1e9).text,
               quantity_time(*work_in(evidence, imbalance->idlest, imbalance->label) / 1e9).text,
               imbalance->idlest, where,
               whole ? ". The saving assumes that the other ranks take it over in the time that "
                       "they now wait"
                     : "");
}

static int by_excess(const void *left, const void *right)
{
    const struct imbalance *a = left, *b = right;
    return a->excess_ns != b->excess_ns ? COMPARE(b->excess_ns, a->excess_ns)
                                        : COMPARE(a->label, b->label);
}

/* Proposes to even out up to three phases. If they explain less than 70% of the busiest rank's
 * excess, it proposes to even out all work instead. */
void propose_load_imbalance(struct diagnosis *diagnosis)
{
    enum { MOST_PHASES = 3 };
    const struct evidence *evidence = diagnosis->evidence;
    struct imbalance whole = imbalance_of(diagnosis, evidence->labels), imbalances[MAX_PHASES],
                     chosen[MOST_PHASES];
    size_t count = 0, worst = 0;
    double explained_ns = 0, worst_ns = whole.excess_ns / 4;
    for (size_t label = 1; label < evidence->labels; label++) {
        double excess_ns = *work_in(evidence, whole.busiest, label) - evidence->average_ns[label];
        imbalances[label - 1] = imbalance_of(diagnosis, label);
        worst = excess_ns > worst_ns ? label : worst;
        worst_ns = fmax(worst_ns, excess_ns);
    }
    array_sort(imbalances, evidence->labels - 1, sizeof *imbalances, by_excess);
    for (size_t i = 0; !diagnosis->context->traits.hybrid && i + 1 < evidence->labels &&
                       count < MOST_PHASES && imbalances[i].excess_ns >= notable_ns(diagnosis);
         i++) {
        if (evidence_is_everywhere(evidence, imbalances[i].label) ||
            (whole.excess_ns >= notable_ns(diagnosis) &&
             *work_in(evidence, whole.busiest, imbalances[i].label) >
                 evidence->average_ns[imbalances[i].label])) {
            chosen[count++] = imbalances[i];
            explained_ns += *work_in(evidence, whole.busiest, imbalances[i].label) -
                            evidence->average_ns[imbalances[i].label];
        }
    }
    if (whole.excess_ns >= notable_ns(diagnosis) && explained_ns < 0.7 * whole.excess_ns) {
        struct scenario scenario = {CHANGE_IMBALANCE};
        describe(diagnosis, &whole, worst,
                 &candidate_add(diagnosis, scenario, FROM_BASELINE)->finding);
        diagnosis->balanced.changes |= CHANGE_IMBALANCE;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t bit = 1U << chosen[i].label;
        struct candidate *candidate =
            candidate_add(diagnosis, (struct scenario){.balanced_labels = bit}, FROM_BASELINE);
        /* Ranks that lack the phase may be busy with another meanwhile. Evening it out then saves
         * no more than evening out all work. */
        candidate->most_saving_s =
            evidence_is_everywhere(evidence, chosen[i].label) ? INFINITY : whole.excess_ns / 1e9;
        describe(diagnosis, &chosen[i], chosen[i].label, &candidate->finding);
        diagnosis->balanced.balanced_labels |= bit;
    }
}

static bool describe_waiting(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const struct prediction *prediction = &candidate->prediction;
    struct finding *finding = &candidate->finding;
    struct keyed_time worst = time_by_key_largest(&diagnosis->evidence->costs[COST_WAITS]);
    bool is_in_collective = worst.b,
         on_top = !scenario_equals(&candidate->scenario, &diagnosis->baseline);
    finding->saving_s = seconds_of(prediction->runtime_ns - prediction->without_waits_ns);
    TEXT_PRINT(finding->location, "%s", place_text(diagnosis->context->trace, worst.a).text);
    TEXT_PRINT(
        finding->message,
        "Ranks wait for each other in turn, even with equal work: %s, over all ranks, at %s alone. "
        "%s The saving assumes that all of this waiting goes away%s.",
        quantity_time((double)worst.time_ns / 1e9).text, finding->location,
        is_in_collective
            ? "The slowest rank changes between iterations: even out each, or synchronise less."
            : "That is a chain of dependencies, or an imbalance that moves: post messages earlier, "
              "or pass on smaller pieces.",
        on_top ? ", and comes on top of evening out the work" : "");
    return true;
}

void propose_serialization(struct diagnosis *diagnosis)
{
    struct candidate *candidate = candidate_add(diagnosis, diagnosis->balanced, FROM_BASELINE);
    candidate->shows_waits = true;
    candidate->conclude = describe_waiting;
}
