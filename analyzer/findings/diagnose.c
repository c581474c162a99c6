/* Noise and late exits are taken out first, so that they are not blamed on the program as well. */
#include "analyzer/findings/candidates.h"
#include "common/parallel.h"
#include "common/progress.h"
#include "common/quantity.h"
#include "common/text.h"

#include <math.h>

struct replays {
    struct trials trials;
    struct prediction balanced;
    struct time_by_key waits;
};

/* The last task is the replay without imbalance. */
static bool run_trial(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    struct replays *replays = context;
    struct trials *trials = &replays->trials;
    if (index == trials->count)
        return remedy_predict(trials->patient, &trials->balanced, &replays->balanced,
                              &replays->waits, error);
    return remedy_predict(trials->patient, &trials->items[index].remedy,
                          &trials->items[index].prediction, NULL, error);
}

static bool offer_serialization(const struct patient *patient, const struct prediction *prediction,
                                const struct time_by_key *waits)
{
    struct keyed_time worst = time_by_key_largest(waits);
    struct finding finding = {"serialization",
                              seconds_of(prediction->runtime_ns - prediction->without_waits_ns)};
    TEXT_PRINT(finding.location, "%s", place_text(patient->trace, worst.a).text);
    TEXT_PRINT(
        finding.message,
        "Ranks wait for each other in turn, even with equal work: %s, over all ranks, at %s alone. "
        "%s The saving is for no waiting at all.",
        quantity_time(worst.time_ns / 1e9).text, finding.location,
        worst.b
            ? "The slowest rank changes from step to step: even out each step, or synchronise less."
            : "That is a chain of dependencies, or an imbalance that moves: post messages earlier, "
              "or pass on smaller pieces.");
    return !waits->failed && findings_offer(patient->run, &finding);
}

static bool keep_collectives(const struct patient *patient, const struct evidence *evidence)
{
    const double *values = patient->run->values;
    for (size_t routine = 0; routine < evidence->collectives.count; routine++) {
        const struct routine_tally *tally = &evidence->collectives.items[routine];
        if (tally->count == 0)
            continue;
        struct collective_use use = {.share = tally->own_ns / 1e9 / values[METRIC_RANKS] /
                                              values[METRIC_REPLAYED],
                                     .average_bytes = tally->bytes / tally->count};
        TEXT_PRINT(use.name, "%s", names_text(&patient->trace->routine_names, routine));
        TEXT_PRINT(use.location, "%s", place_text(patient->trace, tally->place).text);
        if (!ARRAY_PUSH(&patient->run->findings->collectives, use))
            return false;
    }
    return true;
}

static bool try_remedies(const struct patient *patient, const struct evidence *evidence,
                         struct replays *replays, struct error *error)
{
    /* Each replay may take up to a quarter of --memory. */
    enum { MOST_JOBS = 2 };
    struct trials *trials = &replays->trials;
    trials->patient = patient;
    trials->evidence = evidence;
    trials->balanced = evidence->baseline;
    propose_imbalance(trials);
    bool rebalances = trials->count > 0;
    propose_communication(trials);
    propose_disturbances(trials);
    propose_threads(trials);
    progress_stage("trying fixes", (trials->count + rebalances) * trace_steps(patient->trace));
    if (!parallel_for(trials->count + rebalances,
                      MINIMUM(patient->trace->storage.resources.jobs, MOST_JOBS), run_trial,
                      replays, error))
        return false;
    const struct interval *window = &patient->run->focus.window;
    bool kept =
        keep_collectives(patient, evidence) &&
        offer_serialization(patient, rebalances ? &replays->balanced : &evidence->calm,
                            rebalances ? &replays->waits : &evidence->accounts[SYMPTOM_WAITS]);
    for (struct trial *trial = trials->items; kept && trial < ARRAY_END(trials); trial++) {
        trial->finding.saving_s =
            fmax(seconds_of((trial->from_recorded ? window->to_ns - window->from_ns
                                                  : evidence->calm.runtime_ns) -
                            trial->prediction.runtime_ns),
                 0);
        trial->finding.saving_s = fmin(trial->finding.saving_s, trial->most_saving_s);
        kept = findings_offer(patient->run, &trial->finding);
    }
    return kept || FAIL_MEMORY(error);
}

bool findings_diagnose(const struct trace *trace, struct run *run, uint64_t eager_limit_bytes,
                       struct error *error)
{
    size_t threads, cores;
    struct patient patient = patient_of(trace, run, eager_limit_bytes);
    struct evidence evidence;
    struct replays *replays = calloc(1, sizeof *replays);
    if (!replays)
        return FAIL_MEMORY(error);
    run->findings->crowded = find_crowding(trace, &threads, &cores);
    progress_stage("diagnosing", trace_steps(trace));
    bool done =
        evidence_gather(&patient,
                        CURE_NOISE | (run->findings->crowded ? CURE_CROWDING : CURE_LATE_EXITS),
                        &evidence, error) &&
        try_remedies(&patient, &evidence, replays, error);
    evidence_free(&evidence, &patient);
    time_by_key_free(&replays->waits);
    free(replays);
    return done;
}
