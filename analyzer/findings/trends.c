/* The findings that come from comparing a run with the reference of its series. */
#include "analyzer/findings/culprits.h"
#include "analyzer/phases/code.h"
#include "common/quantity.h"
#include "common/text.h"

#include <math.h>

#define POOR_SCALABILITY 0.85

static const struct run *reference_of(const struct diagnosis *diagnosis)
{
    return series_reference(diagnosis->series);
}

static double thread_ratio(const struct diagnosis *diagnosis)
{
    return diagnosis->run->values[METRIC_THREADS] / reference_of(diagnosis)->values[METRIC_THREADS];
}

/* The share of the ranks' time that the scenario takes out of the phases. */
static double removed_share(const struct run *run, const struct scenario *scenario)
{
    double removed_s = 0;
    for (size_t label = 1; label <= run->phases->count; label++)
        removed_s += scenario->removed[label] * run->phases->items[label - 1].time_s;
    return removed_s / (double)run->phases->threads / run->values[METRIC_REPLAYED];
}

/* NULL if the scenario would come nowhere near a notable saving. */
static struct finding *propose_for_phases(struct diagnosis *diagnosis, struct scenario scenario)
{
    const struct phases *phases = diagnosis->run->phases;
    if (!(removed_share(diagnosis->run, &scenario) >= NOTABLE_SHARE / 2))
        return NULL;
    struct finding *finding = &candidate_add(diagnosis, scenario, FROM_RECORDED)->finding;
    double most_s = 0;
    for (uint32_t label = 1; label <= phases->count; label++) {
        double removed_s = scenario.removed[label] * phases->items[label - 1].time_s;
        finding->label = removed_s > most_s ? label : finding->label;
        most_s = fmax(most_s, removed_s);
        finding->exhibit.own_s +=
            removed_s > 0 ? phases->items[label - 1].time_s / (double)phases->threads : 0;
    }
    return finding;
}

/* Phases that split or merge between the runs are scaled as one. The table of one of them would not
 * bear the finding out. */
static void exhibit_phase(const struct diagnosis *diagnosis, const struct phase *phase,
                          struct finding *finding)
{
    const struct phase *then = phases_with_id(reference_of(diagnosis)->phases, phase->id);
    if (then && fabs(diagnosis->run->workload * then->time_s / phase->time_s -
                     phase->computation_scalability) < 1e-6)
        finding->exhibit.table = SHOWS_PHASE_BY_RUN;
    else
        finding->exhibit.note = "This phase splits from others or merges with them between the "
                                "runs, so these figures are of all those together.";
}

static bool has_functions(const struct run *run)
{
    return run->findings && !run->findings->code.is_guessed;
}

/* For each function, by how much its time exceeds what the reference's would be with perfect
 * scaling. That is within the one phase, or with NULL in all. The caller frees it. */
static struct node_excess *growth_of_functions(const struct diagnosis *diagnosis,
                                               const struct phase *phase)
{
    const struct run *runs[] = {diagnosis->run, reference_of(diagnosis)};
    struct node_excess *times[2];
    for (size_t i = 0; i < 2; i++) {
        double weights[MAX_PHASES + 1] = {0};
        for (size_t label = 0; label <= runs[i]->phases->count; label++)
            if (!phase || (label && runs[i]->phases->items[label - 1].id == phase->id))
                weights[label] = i ? diagnosis->run->workload : 1;
        times[i] = code_profile_excess(&runs[i]->findings->code, PLAIN_TIME, weights);
    }
    const struct code_tree *tree = &diagnosis->run->findings->code.tree;
    uint32_t *matches = code_tree_match(tree, &runs[1]->findings->code.tree);
    for (size_t node = 0; node < tree->count; node++) {
        if (matches[node] == NO_ID)
            continue;
        times[0][node].excess_ns -= times[1][matches[node]].excess_ns;
        times[0][node].variance += times[1][matches[node]].variance;
    }
    free(matches);
    free(times[1]);
    return times[0];
}

/* Names the function of the phase that has grown most. */
static struct place_text blame_growth(const struct diagnosis *diagnosis, struct finding *finding)
{
    struct blame blame = {0};
    if (has_functions(diagnosis->run) && has_functions(reference_of(diagnosis))) {
        struct node_excess *nodes =
            growth_of_functions(diagnosis, &diagnosis->run->phases->items[finding->label - 1]);
        blame = blame_find(&diagnosis->run->findings->code.tree, nodes);
        free(nodes);
    }
    return blame.named ? blame_function(diagnosis, finding, blame)
                       : blame_phase(diagnosis, finding, finding->label);
}

/* Without instruction counts, time has to stand for work. Time also grows for other reasons, so
 * only code that hardly shrinks at all is then blamed. `growth` is that of its time over all ranks,
 * beyond the problem's. */
static bool hardly_shrinks(const struct diagnosis *diagnosis, double growth)
{
    return growth - 1 >= 0.7 * (thread_ratio(diagnosis) - 1) && 1 / growth < POOR_SCALABILITY;
}

static void describe_replication(const struct diagnosis *diagnosis, struct finding *finding,
                                 const char *function, double growth, bool counted)
{
    const struct series *series = diagnosis->series;
    double ideal = diagnosis->run->workload / thread_ratio(diagnosis);
    const char *actual =
        EXHIBIT_SHARE(finding, growth * ideal, 0, "%s of a rank there, over that in %s",
                      counted ? "Instructions" : "Time", title_of(series, series->reference));
    finding_say(
        finding,
        "The work%s%s %s: each %s %s of the %s that a rank "
        "of %s does, where %s would be ideal. Divide it, or do it once and share the "
        "result.%s",
        *function ? " in " : "", function,
        growth * ideal > 1.3 ? "grows with the number of ranks" : "is not divided among the ranks",
        counted ? "executes" : "takes", actual, counted ? "instructions" : "time",
        title_of(series, series->reference),
        EXHIBIT_SHARE(finding, ideal, 0, "With perfect scaling"),
        counted ? "" : " If it is divided already, the ranks compete for memory bandwidth.");
}

static void check_phase(struct diagnosis *diagnosis, const struct phase *phase, bool counted)
{
    double scalability = counted ? phase->instruction_scalability : phase->computation_scalability;
    /* Unlike that of a function, a phase's time includes preemption. */
    if (counted
            ? !(scalability < POOR_SCALABILITY)
            : !hardly_shrinks(diagnosis, 1 / scalability) || diagnosis->run->findings->is_disturbed)
        return;
    struct scenario scenario = {0};
    scenario.removed[phase - diagnosis->run->phases->items + 1] = 1 - scalability;
    struct finding *finding = propose_for_phases(diagnosis, scenario);
    if (!finding)
        return;
    describe_replication(diagnosis, finding, blame_growth(diagnosis, finding).text, 1 / scalability,
                         counted);
    exhibit_phase(diagnosis, phase, finding);
}

/* The excess is taken out of the phases in proportion to the function's time in them. Phases whose
 * instructions were counted and scale well have not repeated any work. */
static void check_function(struct diagnosis *diagnosis, const struct node_excess *nodes,
                           struct blame blame)
{
    const struct code_profile *code = &diagnosis->run->findings->code;
    /* The named function may repeat its work through several callees. */
    uint32_t node = nodes[blame.named].excess_ns > 1.2 * nodes[blame.inner].excess_ns ? blame.named
                                                                                      : blame.inner;
    const struct node_excess *own = &nodes[node];
    /* Where the rest of the excess is only chance, the caller's is the better measure. */
    double excess_ns = nodes[blame.covered].excess_ns, error_ns = sqrt(own->variance);
    excess_ns = fabs(excess_ns - own->excess_ns) < 2.5 * error_ns ? excess_ns : own->excess_ns;
    double ideal_ns = own->time_ns - own->excess_ns,
           most_growth = (own->time_ns + error_ns) / fmax(ideal_ns - error_ns / 2, 1);
    if (!blame.named || ideal_ns <= 0 || excess_ns < 3 * error_ns ||
        !hardly_shrinks(diagnosis, most_growth))
        return;
    struct scenario scenario = {0};
    for (uint32_t label = 1; label <= diagnosis->run->phases->count; label++) {
        const struct phase *phase = &diagnosis->run->phases->items[label - 1];
        double time_ns = code_profile_sum(code, PLAIN_TIME, label, node);
        if (time_ns > 0 && !(phase->instruction_scalability > 0.97) &&
            !(phase->instruction_scalability < POOR_SCALABILITY))
            scenario.removed[label] = fmin(excess_ns * time_ns / own->time_ns /
                                               code_profile_sum(code, PLAIN_TIME, label, 0),
                                           1);
    }
    struct finding *finding = propose_for_phases(diagnosis, scenario);
    if (!finding)
        return;
    const struct series *series = diagnosis->series;
    const char *name = code_name(&code->tree, node);
    EXHIBIT_TIME(finding,
                 ideal_ns / diagnosis->run->workload /
                     reference_of(diagnosis)->values[METRIC_THREADS],
                 "Time of a rank in %.80s, in %.60s", name, title_of(series, series->reference));
    EXHIBIT_TIME(finding, own->time_ns / diagnosis->run->values[METRIC_THREADS], "In this run");
    describe_replication(diagnosis, finding, blame_function(diagnosis, finding, blame).text,
                         own->time_ns / ideal_ns, false);
    finding->exhibit.table = SHOWS_FUNCTION_BY_RUN;
}

void propose_replicated_work(struct diagnosis *diagnosis)
{
    enum { MOST_FUNCTIONS = 4 };
    const struct run *run = diagnosis->run;
    size_t first = diagnosis->candidates.count;
    if (!(thread_ratio(diagnosis) > 1) || !run->phases->count ||
        isnan(run->phases->items[0].loss_s))
        return;
    if (has_functions(run) && has_functions(reference_of(diagnosis))) {
        struct node_excess *nodes = growth_of_functions(diagnosis, NULL);
        for (size_t i = 0; i < MOST_FUNCTIONS; i++) {
            struct blame blame = blame_find(&run->findings->code.tree, nodes);
            check_function(diagnosis, nodes, blame);
            blame_remove(&run->findings->code.tree, nodes, blame.named);
        }
        free(nodes);
    }
    size_t end = diagnosis->candidates.count;
    for (size_t label = 1; label <= run->phases->count; label++) {
        const struct phase *phase = &run->phases->items[label - 1];
        bool is_explained = false;
        for (size_t i = first; i < end; i++)
            is_explained |= diagnosis->candidates.items[i].scenario.removed[label] > 0;
        if (!is_explained)
            check_phase(diagnosis, phase, isfinite(phase->instruction_scalability));
    }
}

static void list_moved_counters(const struct diagnosis *diagnosis, const struct phase *now,
                                char *text, size_t size)
{
    const struct phases *reference = reference_of(diagnosis)->phases,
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
    const double *then = reference_of(diagnosis)->values, *now = diagnosis->run->values;
    struct scenario scenario = {0};
    scenario.removed[phase - diagnosis->run->phases->items + 1] = 1 - phase->ipc_scalability;
    struct finding *finding =
        phase->ipc_scalability < POOR_SCALABILITY ? propose_for_phases(diagnosis, scenario) : NULL;
    if (!finding)
        return;
    char moved[600], filling[96] = "";
    double ipc = phase->instructions / phase->cycles;
    list_moved_counters(diagnosis, phase, moved, sizeof moved);
    if (now[METRIC_THREADS] / now[METRIC_NODES] > then[METRIC_THREADS] / then[METRIC_NODES])
        TEXT_PRINT(filling, " as a node fills from %.0f to %.0f cores",
                   then[METRIC_THREADS] / then[METRIC_NODES],
                   now[METRIC_THREADS] / now[METRIC_NODES]);
    struct place_text function = blame_growth(diagnosis, finding);
    const char *earlier =
        EXHIBIT_NUMBER(finding, ipc / phase->ipc_scalability, 2, "IPC of the phase in %s",
                       title_of(diagnosis->series, diagnosis->series->reference));
    finding_say(finding,
                "The cores get less done in each cycle%s%s: IPC falls from %s to %s%s.%s%s They "
                "compete for memory or cache: reuse data more, or use fewer cores of each node.",
                *function.text ? " in " : "", function.text, earlier,
                EXHIBIT_NUMBER(finding, ipc, 2, "In this run"), filling, moved, *moved ? "." : "");
    exhibit_phase(diagnosis, phase, finding);
}

void propose_ipc_drop(struct diagnosis *diagnosis)
{
    FOR_EACH (const struct phase, phase, diagnosis->run->phases)
        check_ipc(diagnosis, phase);
}

static void describe_collective_growth(struct candidate *candidate, const struct run *earlier,
                                       const struct collective_use *then,
                                       const struct collective_use *now)
{
    struct finding *finding = &candidate->finding;
    double ranks = earlier->values[METRIC_RANKS];
    candidate->replaces = true;
    TEXT_PRINT(finding->location, "%s", now->location);
    TEXT_PRINT(finding->function, "%s", now->function);
    TEXT_PRINT(finding->subject, "%s", now->name);
    const char *size_then = EXHIBIT_SIZE(finding, then->average_bytes,
                                         "Average message at %.0f ranks", ranks),
               *size_now = EXHIBIT_SIZE(finding, now->average_bytes, "Average message in this run"),
               *share_then =
                   EXHIBIT_SHARE(finding, then->share, 1,
                                 "Share of the time without waiting, at %.0f ranks", ranks),
               *share_now = EXHIBIT_SHARE(finding, now->share, 1, "That share in this run");
    finding_say(finding,
                "The messages of %s shrink from %s to %s, yet its share of the time grows "
                "from %s at %.0f ranks to %s, above all at %s. It is bound by "
                "latency: merge calls, or use smaller communicators. The saving assumes "
                "that its share returns to the earlier one.",
                now->name, size_then, size_now, share_then, ranks, share_now, now->brief_location);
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
                           !diagnosis->run->findings->is_disturbed;
            struct scenario scenario = {.factor = then->share / now->share};
            if (!worsens || !(now->share - then->share >= NOTABLE_SHARE / 2))
                return;
            describe_collective_growth(candidate_add(diagnosis, scenario, FROM_RECORDED), run, then,
                                       now);
            return;
        }
    }
}

void propose_collective_growth(struct diagnosis *diagnosis)
{
    FOR_EACH (const struct collective_use, use, &diagnosis->run->findings->collectives)
        check_collective(diagnosis, use);
}
