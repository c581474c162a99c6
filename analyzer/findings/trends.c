/* The findings that only a series shows. */
#include "analyzer/findings/scenario.h"
#include "analyzer/results/titles.h"
#include "common/progress.h"
#include "common/quantity.h"
#include "common/text.h"

#include <math.h>

#define POOR_SCALABILITY 0.85

struct proposal {
    struct finding finding;
    struct remedy remedy;
};

struct proposals {
    const struct series *series;
    const struct run *run;
    struct proposal items[8];
    size_t count;
};

/* NULL if taking that factor of so much of the ranks' time would not be notable. */
static struct finding *propose(struct proposals *proposals, const char *kind, double share,
                               struct remedy remedy, const char *location)
{
    if (!(share * (1 - remedy.factor) >= NOTABLE_SHARE / 2) ||
        proposals->count == COUNT_OF(proposals->items))
        return NULL;
    struct proposal *proposal = &proposals->items[proposals->count++];
    *proposal = (struct proposal){{.kind = kind, .label = remedy.label}, remedy};
    TEXT_PRINT(proposal->finding.location, "%s", location);
    return &proposal->finding;
}

static struct finding *propose_for_phase(struct proposals *proposals, const char *kind,
                                         const struct phase *phase, double factor)
{
    const struct run *run = proposals->run;
    return propose(
        proposals, kind,
        phase->time_s / (double)run->phases->threads / run->values[METRIC_REPLAYED],
        (struct remedy){.label = (uint32_t)(phase - run->phases->items) + 1, .factor = factor},
        phase->location);
}

/* Without counters time stands for work, and then only a phase that hardly shrinks is a clear case.
 */
static void propose_replication(struct proposals *proposals, const struct phase *phase)
{
    const struct series *series = proposals->series;
    bool counted = isfinite(phase->instruction_scalability), weak = series->scaling == SCALING_WEAK;
    double scalability = counted ? phase->instruction_scalability : phase->computation_scalability;
    double growth =
        proposals->run->values[METRIC_THREADS] / series->items[0].values[METRIC_THREADS];
    if (!(scalability < POOR_SCALABILITY) || growth <= 1 ||
        (!counted &&
         (proposals->run->findings->crowded || 1 / scalability - 1 < 0.7 * (growth - 1))))
        return;
    struct finding *finding = propose_for_phase(proposals, "replicated_work", phase, scalability);
    if (finding)
        TEXT_PRINT(finding->message,
                   "repeats work: its %s per rank %s %.0f%% of what %s has, where %.0f%% would be "
                   "ideal. It runs %s. Divide that work among the ranks.",
                   counted ? "instructions" : "time", counted ? "are" : "is",
                   100 / scalability / (weak ? 1 : growth), title_of(series, 0),
                   100 / (weak ? 1 : growth), phase->location);
}

static void list_moved_counters(const struct proposals *proposals, const struct phase *now,
                                char *text, size_t size)
{
    const struct phases *reference = proposals->series->items[0].phases,
                        *phases = proposals->run->phases;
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

static void propose_ipc_drop(struct proposals *proposals, const struct phase *phase)
{
    const double *then = proposals->series->items[0].values, *now = proposals->run->values;
    struct finding *finding =
        phase->ipc_scalability < POOR_SCALABILITY
            ? propose_for_phase(proposals, "ipc_drop", phase, phase->ipc_scalability)
            : NULL;
    if (!finding)
        return;
    char moved[600], filling[96] = "";
    double ipc = phase->instructions / phase->cycles;
    list_moved_counters(proposals, phase, moved, sizeof moved);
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

static void propose_collective(struct proposals *proposals, const struct collective_use *now)
{
    for (const struct run *run = proposals->series->items;
         run->values[METRIC_RANKS] < proposals->run->values[METRIC_RANKS] && run < proposals->run;
         run++) {
        for (size_t i = 0; run->findings && i < run->findings->collectives.count; i++) {
            const struct collective_use *then = &run->findings->collectives.items[i];
            if (strcmp(then->name, now->name) != 0)
                continue;
            bool worsens = now->average_bytes < 0.8 * then->average_bytes &&
                           now->share > 1.5 * then->share && !proposals->run->findings->crowded;
            struct finding *finding =
                worsens
                    ? propose(proposals, "collective_cost", now->share,
                              (struct remedy){.factor = then->share / now->share}, now->location)
                    : NULL;
            if (finding) {
                TEXT_PRINT(finding->subject, "%s", now->name);
                TEXT_PRINT(
                    finding->message,
                    "The messages of %s shrink from %s to %s, yet its share of the time grows from "
                    "%.1f%% at %.0f ranks to %.1f%%, above all at %s. Latency rules it: merge "
                    "calls, or use smaller communicators. The saving is for the earlier share.",
                    now->name, quantity_size(then->average_bytes).text,
                    quantity_size(now->average_bytes).text, 100 * then->share,
                    run->values[METRIC_RANKS], 100 * now->share, now->location);
            }
            return;
        }
    }
}

static void propose_all(const struct series *series, size_t index, struct proposals *proposals)
{
    const struct run *run = proposals->run = &series->items[index];
    proposals->series = series;
    proposals->count = 0;
    for (size_t i = 0; run->findings && i < run->findings->collectives.count; i++)
        propose_collective(proposals, &run->findings->collectives.items[i]);
    /* The replay does not follow workers, and so cannot shorten their phases. */
    for (size_t i = 0; run->findings && !run->teams && i < run->phases->count; i++) {
        propose_replication(proposals, &run->phases->items[i]);
        propose_ipc_drop(proposals, &run->phases->items[i]);
    }
}

bool findings_have_trends(const struct series *series, size_t run)
{
    struct proposals proposals;
    propose_all(series, run, &proposals);
    return proposals.count > 0;
}

/* The trend is the better account of that call's cost. */
static void drop_those_about(struct findings *findings, const char *subject)
{
    for (size_t i = findings->count; *subject && i-- > 0;)
        if (strcmp(findings->items[i].subject, subject) == 0)
            findings->items[i] = findings->items[--findings->count];
}

bool findings_add_trends(const struct trace *trace, struct series *series, size_t index,
                         uint64_t eager_limit_bytes, struct error *error)
{
    struct run *run = &series->items[index];
    struct patient patient = patient_of(trace, run, eager_limit_bytes);
    struct proposals proposals;
    propose_all(series, index, &proposals);
    progress_stage("trying fixes", proposals.count * trace_steps(trace));
    for (struct proposal *proposal = proposals.items; proposal < ARRAY_END(&proposals);
         proposal++) {
        struct prediction prediction;
        proposal->remedy.routine = names_find(&trace->routine_names, proposal->finding.subject);
        if (!remedy_predict(&patient, &proposal->remedy, &prediction, NULL, error))
            return false;
        proposal->finding.saving_s =
            seconds_of(run->focus.window.to_ns - run->focus.window.from_ns - prediction.runtime_ns);
        if (proposal->finding.saving_s >= NOTABLE_SHARE * run->values[METRIC_REPLAYED])
            drop_those_about(run->findings, proposal->finding.subject);
        if (!findings_offer(run, &proposal->finding))
            return FAIL_MEMORY(error);
    }
    return true;
}
