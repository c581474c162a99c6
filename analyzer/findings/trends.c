/* The findings that come from comparing a run with the smaller ones of its series. */
#include "analyzer/findings/candidates.h"
#include "common/quantity.h"
#include "common/text.h"

#include <math.h>

#define POOR_SCALABILITY 0.85

/* Proposes to cut a part that takes `share` of the ranks' time to scenario.factor of its length.
 * NULL if that would come nowhere near a notable saving. */
static struct candidate *propose(struct diagnosis *diagnosis, double share,
                                 struct scenario scenario, const char *location)
{
    if (!(share * (1 - scenario.factor) >= NOTABLE_SHARE / 2))
        return NULL;
    struct candidate *candidate = candidate_add(diagnosis, scenario, FROM_RECORDED);
    candidate->finding.label = scenario.label;
    TEXT_PRINT(candidate->finding.location, "%s", location);
    return candidate;
}

/* The replay does not follow OpenMP workers, and so cannot shorten their phases. */
static struct finding *propose_for_phase(struct diagnosis *diagnosis, const struct phase *phase,
                                         double factor)
{
    const struct run *run = diagnosis->run;
    struct scenario scenario = {.label = (uint32_t)(phase - run->phases->items) + 1,
                                .factor = factor};
    double share = phase->time_s / (double)run->phases->threads / run->values[METRIC_REPLAYED];
    struct candidate *candidate =
        run->teams ? NULL : propose(diagnosis, share, scenario, phase->location);
    return candidate ? &candidate->finding : NULL;
}

/* Without instruction counts, time has to stand for work. Time also grows for other reasons, so
 * only a phase that hardly shrinks at all is then blamed. */
static void check_replication(struct diagnosis *diagnosis, const struct phase *phase)
{
    const struct series *series = diagnosis->series;
    bool counted = isfinite(phase->instruction_scalability), weak = series->scaling == SCALING_WEAK;
    double scalability = counted ? phase->instruction_scalability : phase->computation_scalability;
    double growth =
        diagnosis->run->values[METRIC_THREADS] / series->items[0].values[METRIC_THREADS];
    if (!(scalability < POOR_SCALABILITY) || growth <= 1 ||
        (!counted &&
         (diagnosis->run->findings->oversubscribed || 1 / scalability - 1 < 0.7 * (growth - 1))))
        return;
    struct finding *finding = propose_for_phase(diagnosis, phase, scalability);
    if (finding)
        TEXT_PRINT(finding->message,
                   "repeats work: its %s per rank %s %.0f%% of what %s has, where %.0f%% would be "
                   "ideal. It runs %s. Divide that work among the ranks.",
                   counted ? "instructions" : "time", counted ? "are" : "is",
                   100 / scalability / (weak ? 1 : growth), title_of(series, 0),
                   100 / (weak ? 1 : growth), phase->location);
}

void propose_replicated_work(struct diagnosis *diagnosis)
{
    FOR_EACH (const struct phase, phase, diagnosis->run->phases)
        check_replication(diagnosis, phase);
}

static void list_moved_counters(const struct diagnosis *diagnosis, const struct phase *now,
                                char *text, size_t size)
{
    const struct phases *reference = diagnosis->series->items[0].phases,
                        *phases = diagnosis->run->phases;
    const struct phase *then = phases_with_id(reference, now->id);
    *text = '\0';
    for (size_t i = 0; then && i < phases->counter_names.count; i++) {
        const char *name = names_text(&phases->counter_names, i);
        uint32_t id = names_find(&reference->counter_names, name);
        double change = id == NO_ID ? NAN
                                    : now->counters[i] / now->instructions /
                                          (then->counters[id] / then->instructions);
        if (isfinite(change) && change > 1.25 && !text_starts(name, "poptrace:") &&
            !strcasestr(name, "TOT_CYC") && !text_ends(name, "cycles"))
            text_print(text + strlen(text), size - strlen(text), "%s%s by a factor of %.1f",
                       *text ? ", " : " Per instruction, these grew: ", name, change);
    }
}

static void check_ipc(struct diagnosis *diagnosis, const struct phase *phase)
{
    const double *then = diagnosis->series->items[0].values, *now = diagnosis->run->values;
    struct finding *finding = phase->ipc_scalability < POOR_SCALABILITY
                                  ? propose_for_phase(diagnosis, phase, phase->ipc_scalability)
                                  : NULL;
    if (!finding)
        return;
    char moved[600], filling[96] = "";
    double ipc = phase->instructions / phase->cycles;
    list_moved_counters(diagnosis, phase, moved, sizeof moved);
    if (now[METRIC_THREADS] / now[METRIC_NODES] > then[METRIC_THREADS] / then[METRIC_NODES])
        TEXT_PRINT(filling, " as a node fills from %.0f to %.0f cores",
                   then[METRIC_THREADS] / then[METRIC_NODES],
                   now[METRIC_THREADS] / now[METRIC_NODES]);
    TEXT_PRINT(finding->message,
               "loses IPC, from %.2f to %.2f%s.%s%s It runs %s. Cores compete for memory or cache: "
               "reuse data more, or use fewer cores of each node.",
               ipc / phase->ipc_scalability, ipc, filling, moved, *moved ? "." : "",
               phase->location);
}

void propose_ipc_drop(struct diagnosis *diagnosis)
{
    FOR_EACH (const struct phase, phase, diagnosis->run->phases)
        check_ipc(diagnosis, phase);
}

/* Compares with the smallest run that has the same routine. */
static void check_collective(struct diagnosis *diagnosis, const struct collective_use *now)
{
    for (const struct run *run = diagnosis->series->items;
         run->values[METRIC_RANKS] < diagnosis->run->values[METRIC_RANKS] && run < diagnosis->run;
         run++) {
        for (size_t i = 0; run->findings && i < run->findings->collectives.count; i++) {
            const struct collective_use *then = &run->findings->collectives.items[i];
            if (strcmp(then->name, now->name) != 0)
                continue;
            bool worsens = now->average_bytes < 0.8 * then->average_bytes &&
                           now->share > 1.5 * then->share &&
                           !diagnosis->run->findings->oversubscribed;
            struct scenario scenario = {.factor = then->share / now->share};
            struct candidate *candidate =
                worsens ? propose(diagnosis, now->share, scenario, now->location) : NULL;
            if (!candidate)
                return;
            candidate->replaces = true;
            TEXT_PRINT(candidate->finding.subject, "%s", now->name);
            TEXT_PRINT(candidate->finding.message,
                       "The messages of %s shrink from %s to %s, yet its share of the time grows "
                       "from %.1f%% at %.0f ranks to %.1f%%, above all at %s. It is bound by "
                       "latency: merge calls, or use smaller communicators. The saving assumes "
                       "that its share returns to the earlier one.",
                       now->name, quantity_size(then->average_bytes).text,
                       quantity_size(now->average_bytes).text, 100 * then->share,
                       run->values[METRIC_RANKS], 100 * now->share, now->location);
            return;
        }
    }
}

void propose_collective_growth(struct diagnosis *diagnosis)
{
    FOR_EACH (const struct collective_use, use, &diagnosis->run->findings->collectives)
        check_collective(diagnosis, use);
}
