#include "analyzer/findings/candidates.h"
#include "common/quantity.h"
#include "common/text.h"

#include <math.h>

struct spread {
    size_t label, busiest, idlest;
    double excess_ns;
};

static struct spread spread_of(const struct patient *patient, size_t label)
{
    struct spread spread = {label};
    for (size_t rank = 0; rank < patient->trace->ranks.count; rank++) {
        double work_ns = *patient_work(patient, rank, label);
        spread.busiest =
            work_ns > *patient_work(patient, spread.busiest, label) ? rank : spread.busiest;
        if (rank_is_present(patient->trace, rank) &&
            work_ns < *patient_work(patient, spread.idlest, label))
            spread.idlest = rank;
    }
    spread.excess_ns = *patient_work(patient, spread.busiest, label) - patient->average_ns[label];
    return spread;
}

/* "rank 3" or "ranks 0-3, 8": those with more than half of the excess. */
static void name_heavy_ranks(const struct patient *patient, const struct spread *spread, char *text,
                             size_t size)
{
    enum { MOST_RANGES = 5 };
    char list[256] = "";
    double bar_ns = patient->average_ns[spread->label] + spread->excess_ns / 2;
    size_t ranges = 0, count = 0, unlisted = 0;
    for (size_t first = 0, last; first < patient->trace->ranks.count; first = last + 1) {
        for (last = first; *patient_work(patient, first, spread->label) > bar_ns &&
                           last + 1 < patient->trace->ranks.count &&
                           *patient_work(patient, last + 1, spread->label) > bar_ns;)
            last++;
        if (*patient_work(patient, first, spread->label) <= bar_ns)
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

static void describe(const struct patient *patient, const struct spread *spread, size_t phase,
                     struct finding *finding)
{
    char heavy[320], where[1100] = "";
    bool whole = spread->label == patient->labels;
    name_heavy_ranks(patient, spread, heavy, sizeof heavy);
    if (phase) {
        TEXT_PRINT(finding->location, "%s", patient->run->phases->items[phase - 1].location);
        TEXT_PRINT(where, " %s runs %s.", whole ? "The most uneven part" : "It", finding->location);
    }
    finding->label = whole ? 0 : (uint32_t)phase;
    TEXT_PRINT(finding->message,
               "%sis uneven, and heaviest on %s: up to %s, against %s on average and %s on rank "
               "%zu.%s Spread it evenly%s.",
               whole ? "The work " : "", heavy,
               quantity_time(*patient_work(patient, spread->busiest, spread->label) / 1e9).text,
               quantity_time(patient->average_ns[spread->label] / 1e9).text,
               quantity_time(*patient_work(patient, spread->idlest, spread->label) / 1e9).text,
               spread->idlest, where,
               whole ? ": the saving is for the others taking it on while they now wait" : "");
}

static int by_excess(const void *left, const void *right)
{
    const struct spread *a = left, *b = right;
    return a->excess_ns != b->excess_ns ? COMPARE(b->excess_ns, a->excess_ns)
                                        : COMPARE(a->label, b->label);
}

static bool is_everywhere(const struct patient *patient, const struct spread *spread)
{
    return *patient_work(patient, spread->idlest, spread->label) >
           patient->average_ns[spread->label] / 20;
}

/* Ranks that lack a phase may be busy with another meanwhile, so evening it out saves no more than
 * evening out all work. That is proposed instead where phases do not explain most of the imbalance.
 */
void propose_imbalance(struct trials *trials)
{
    enum { MOST_PHASES = 3 };
    const struct patient *patient = trials->patient;
    struct spread whole = spread_of(patient, patient->labels), spreads[MAX_PHASES],
                  chosen[MOST_PHASES];
    size_t count = 0, worst = 0;
    double explained_ns = 0, worst_ns = whole.excess_ns / 4;
    for (size_t label = 1; label < patient->labels; label++) {
        double excess_ns =
            *patient_work(patient, whole.busiest, label) - patient->average_ns[label];
        spreads[label - 1] = spread_of(patient, label);
        worst = excess_ns > worst_ns ? label : worst;
        worst_ns = fmax(worst_ns, excess_ns);
    }
    array_sort(spreads, patient->labels - 1, sizeof *spreads, by_excess);
    for (size_t i = 0; !patient->hybrid && i + 1 < patient->labels && count < MOST_PHASES &&
                       spreads[i].excess_ns >= trials_notable_ns(trials);
         i++) {
        if (is_everywhere(patient, &spreads[i]) ||
            (whole.excess_ns >= trials_notable_ns(trials) &&
             *patient_work(patient, whole.busiest, spreads[i].label) >
                 patient->average_ns[spreads[i].label])) {
            chosen[count++] = spreads[i];
            explained_ns += *patient_work(patient, whole.busiest, spreads[i].label) -
                            patient->average_ns[spreads[i].label];
        }
    }
    if (whole.excess_ns >= trials_notable_ns(trials) && explained_ns < 0.7 * whole.excess_ns) {
        describe(patient, &whole, worst,
                 &trials_add(trials, "load_imbalance", CURE_IMBALANCE, false)->finding);
        trials->balanced.cures |= CURE_IMBALANCE;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct trial *trial = trials_add(trials, "load_imbalance", 0, false);
        trials->balanced.balanced_labels |= trial->remedy.balanced_labels = 1U << chosen[i].label;
        bool shared = is_everywhere(patient, &chosen[i]);
        trials->balanced.shared_labels |= trial->remedy.shared_labels =
            shared ? trial->remedy.balanced_labels : 0;
        trial->most_saving_s = shared ? INFINITY : whole.excess_ns / 1e9;
        describe(patient, &chosen[i], chosen[i].label, &trial->finding);
    }
}
