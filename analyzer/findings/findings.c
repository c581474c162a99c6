#include "analyzer/findings/findings.h"

#include "analyzer/findings/candidates.h"
#include "common/parallel.h"
#include "common/progress.h"
#include "common/quantity.h"
#include "common/text.h"

enum basis { ONE_RUN, SERIES };

static const struct {
    struct finding_kind kind;
    enum basis basis;
    void (*propose)(struct diagnosis *diagnosis);
} kinds[] = {
#define FINDING(key, title, section, basis, function) {{key, title, section}, basis, function},
#include "analyzer/findings/kinds.def"
};

static void propose_all(struct diagnosis *diagnosis, enum basis basis)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        diagnosis->kind = &kinds[i].kind;
        if (kinds[i].basis == basis)
            kinds[i].propose(diagnosis);
    }
}

struct candidate *candidate_add(struct diagnosis *diagnosis, struct scenario scenario,
                                enum saving_from from)
{
    const struct interval *window = &diagnosis->run->focus.window;
    struct candidate candidate = {.finding.kind = diagnosis->kind,
                                  .scenario = scenario,
                                  .before_ns = window->to_ns - window->from_ns,
                                  .most_saving_s = INFINITY};
    if (from == FROM_BASELINE) {
        candidate.scenario.changes |= diagnosis->evidence->baseline.changes;
        candidate.before_ns = diagnosis->evidence->baseline_prediction.runtime_ns;
    }
    ARRAY_PUSH(&diagnosis->candidates, candidate);
    return ARRAY_LAST(&diagnosis->candidates);
}

static bool is_notable(const struct run *run, const struct finding *finding)
{
    return finding->saving_s >= NOTABLE_SHARE * run->values[METRIC_REPLAYED];
}

void finding_offer(const struct run *run, const struct finding *finding)
{
    if (finding->always_shown || is_notable(run, finding))
        ARRAY_PUSH(run->findings, *finding);
}

static void drop_those_about(struct findings *findings, const char *subject)
{
    for (size_t i = findings->count; i-- > 0;)
        if (strcmp(findings->items[i].subject, subject) == 0)
            findings->items[i] = findings->items[--findings->count];
}

static bool replay_candidate(void *data, size_t index, unsigned worker UNUSED, struct error *error)
{
    const struct diagnosis *diagnosis = data;
    struct candidate *candidate = &diagnosis->candidates.items[index];
    return scenario_predict(diagnosis->context, &candidate->scenario, &candidate->prediction,
                            candidate->conclude ? &candidate->waits : NULL, error);
}

/* Replays every candidate, keeps those that save enough, and frees them all. */
static bool try_candidates(struct diagnosis *diagnosis, struct error *error)
{
    /* Each replay may take up to a quarter of --memory. */
    enum { MOST_JOBS = 2 };
    const struct trace *trace = diagnosis->context->trace;
    progress_stage("trying fixes", diagnosis->candidates.count * trace_steps(trace));
    bool replayed =
        parallel_for(diagnosis->candidates.count, MINIMUM(trace->storage.resources.jobs, MOST_JOBS),
                     replay_candidate, diagnosis, error);
    FOR_EACH (struct candidate, candidate, &diagnosis->candidates) {
        struct finding *finding = &candidate->finding;
        finding->saving_s =
            CLAMP(seconds_of(candidate->before_ns - candidate->prediction.runtime_ns), 0,
                  candidate->most_saving_s);
        if (candidate->conclude)
            candidate->conclude(diagnosis, finding, &candidate->prediction, &candidate->waits);
        if (candidate->replaces && is_notable(diagnosis->run, finding))
            drop_those_about(diagnosis->run->findings, finding->subject);
        finding_offer(diagnosis->run, finding);
        time_by_key_free(&candidate->waits);
    }
    ARRAY_FREE(&diagnosis->candidates);
    return replayed;
}

static void keep_collectives(const struct trace *trace, const struct evidence *evidence,
                             struct run *run)
{
    for (size_t routine = 0; routine < evidence->collectives.count; routine++) {
        const struct routine_tally *tally = &evidence->collectives.items[routine];
        if (tally->count == 0)
            continue;
        struct collective_use use = {.share = tally->own_ns / 1e9 / run->values[METRIC_RANKS] /
                                              run->values[METRIC_REPLAYED],
                                     .average_bytes = tally->bytes / tally->count};
        TEXT_PRINT(use.name, "%s", names_text(&trace->routine_names, routine));
        TEXT_PRINT(use.location, "%s", place_text(trace, tally->place).text);
        ARRAY_PUSH(&run->findings->collectives, use);
    }
}

bool findings_diagnose(const struct trace *trace, struct run *run, uint64_t eager_limit_bytes,
                       struct error *error)
{
    size_t threads, cores;
    run->findings = allocate(1, sizeof *run->findings);
    run->findings->oversubscribed = find_oversubscription(trace, &threads, &cores);
    unsigned baseline = CHANGE_NOISE | (run->findings->oversubscribed ? CHANGE_OVERSUBSCRIPTION
                                                                      : CHANGE_LATE_EXITS);
    struct replay_context context = context_of(trace, run, eager_limit_bytes);
    struct evidence evidence;
    progress_stage("diagnosing", trace_steps(trace));
    bool done = evidence_gather(&context, baseline, &evidence, error);
    if (done) {
        struct diagnosis diagnosis = {run, &context, &evidence, .balanced = evidence.baseline};
        keep_collectives(trace, &evidence, run);
        propose_all(&diagnosis, ONE_RUN);
        done = try_candidates(&diagnosis, error);
    }
    evidence_free(&evidence);
    return done;
}

bool findings_have_trends(const struct series *series, struct run *run)
{
    struct diagnosis diagnosis = {run, .series = series};
    propose_all(&diagnosis, SERIES);
    bool have = diagnosis.candidates.count > 0;
    ARRAY_FREE(&diagnosis.candidates);
    return have;
}

bool findings_add_trends(const struct trace *trace, const struct series *series, struct run *run,
                         uint64_t eager_limit_bytes, struct error *error)
{
    struct replay_context context = context_of(trace, run, eager_limit_bytes);
    struct diagnosis diagnosis = {run, &context, .series = series};
    propose_all(&diagnosis, SERIES);
    /* These were proposed without the trace, and know their collective only by its name. */
    FOR_EACH (struct candidate, candidate, &diagnosis.candidates)
        candidate->scenario.routine = names_find(&trace->routine_names, candidate->finding.subject);
    return try_candidates(&diagnosis, error);
}

static int by_saving(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->saving_s != b->saving_s ? COMPARE(b->saving_s, a->saving_s)
                                      : strcmp(a->message, b->message);
}

void findings_rank(struct findings *findings, size_t most)
{
    ARRAY_SORT(findings, by_saving);
    for (size_t i = most; most && i < findings->count; i++)
        if (findings->items[i].always_shown)
            findings->items[most - 1] = findings->items[i];
    findings->count = MINIMUM(findings->count, most);
}
