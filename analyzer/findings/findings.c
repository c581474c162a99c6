#include "analyzer/findings/findings.h"

#include "analyzer/findings/culprits.h"
#include "common/quantity.h"
#include "common/text.h"
#include "simulator/matching/overflow.h"

/* Preemption is taken out of bursts only roughly, so in a disturbed run a fault of the work has to
 * save this much. */
#define PLAIN_SHARE 0.1

enum basis { ONE_RUN, SERIES };

static const struct {
    struct finding_kind kind;
    enum basis basis;
    void (*propose)(struct diagnosis *diagnosis);
} kinds[] = {
#define FINDING(key, title, factor, ground, basis, function)                                       \
    {{key, title, METRIC_##factor, ground}, basis, function},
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
    struct candidate candidate = {
        {diagnosis->kind, diagnosis->kind->factor}, scenario, from, INFINITY};
    if (from == FROM_BASELINE)
        candidate.scenario.changes |= diagnosis->baseline.changes;
    ARRAY_PUSH(&diagnosis->candidates, candidate);
    return ARRAY_LAST(&diagnosis->candidates);
}

static bool is_notable(const struct run *run, const struct finding *finding)
{
    return finding->saving_s >= NOTABLE_SHARE * run->values[METRIC_REPLAYED];
}

static void drop_those_about(struct findings *findings, const char *subject)
{
    for (size_t i = findings->count; i-- > 0;)
        if (strcmp(findings->items[i].subject, subject) == 0)
            findings->items[i] = findings->items[--findings->count];
}

/* The lane that has the scenario. It is added if it is new and there are fewer than `most`, and
 * otherwise that is NO_ID. */
static size_t lane_for(struct scenario_set *set, const struct scenario *scenario, size_t most)
{
    for (size_t lane = 0; lane < set->count; lane++)
        if (scenario_equals(&set->items[lane], scenario))
            return lane;
    if (set->count == most)
        return NO_ID;
    set->items[set->count] = *scenario;
    return set->count++;
}

/* Gives each candidate its prediction. All share one replay, unless their lanes need too much
 * memory. The first replay that fits also does the tasks of `others`, and empties it. Clears
 * `*fits` if not even two lanes do. */
static bool replay_candidates(struct diagnosis *diagnosis, struct replay_pass *others, bool *fits,
                              struct error *error)
{
    struct candidate *candidates = diagnosis->candidates.items;
    bool needs_baseline = diagnosis->evidence != NULL;
    for (size_t first = 0, most = MOST_LANES;
         *fits && (needs_baseline || first < diagnosis->candidates.count);) {
        struct scenario_set set = {{diagnosis->baseline}, needs_baseline, needs_baseline, NO_ID};
        size_t end = first;
        for (size_t lane; end < diagnosis->candidates.count &&
                          (lane = lane_for(&set, &candidates[end].scenario, most)) != NO_ID;
             end++)
            set.watched_lane = candidates[end].shows_waits ? lane : set.watched_lane;
        struct prediction predictions[MOST_LANES];
        struct replay_report report;
        if (!scenarios_replay(diagnosis->context, diagnosis->evidence, &set, others, predictions,
                              &report, error))
            return false;
        if (report.overflowed) {
            *fits = set.count > 2;
            most = 2 * pairs_for(set.count / 2);
            continue;
        }
        if (needs_baseline)
            diagnosis->baseline_prediction = predictions[0];
        for (; first < end; first++)
            candidates[first].prediction =
                predictions[lane_for(&set, &candidates[first].scenario, most)];
        needs_baseline = false;
        others->count = 0;
    }
    return true;
}

/* Keeps it if it saves enough. */
static void conclude(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const struct run *run = diagnosis->run;
    struct finding *finding = &candidate->finding;
    int64_t before_ns = candidate->from == FROM_BASELINE
                            ? diagnosis->baseline_prediction.runtime_ns
                            : run->focus.window.to_ns - run->focus.window.from_ns;
    finding->saving_s = CLAMP(seconds_of(before_ns - candidate->prediction.runtime_ns), 0,
                              candidate->most_saving_s);
    if (candidate->conclude && !candidate->conclude(diagnosis, candidate))
        return;
    finding->saving_s = fmin(finding->saving_s, run->values[METRIC_REPLAYED]);
    if (finding->exhibit.own_s > 0 && finding->saving_s > 1.05 * finding->exhibit.own_s)
        finding_say(
            finding,
            " The saving exceeds the %s that this takes on an average rank, because the run "
            "follows whichever rank is slowest there, and the others wait for that one.",
            quantity_time(finding->exhibit.own_s).text);
    if (finding->label)
        TEXT_PRINT(finding->location, "%s", run->phases->items[finding->label - 1].location);
    if (diagnosis->series && run->findings->is_disturbed &&
        finding->saving_s < PLAIN_SHARE * run->values[METRIC_REPLAYED])
        return;
    if (candidate->replaces && is_notable(run, finding))
        drop_those_about(run->findings, finding->subject);
    if (finding->always_shown || is_notable(run, finding))
        ARRAY_PUSH(run->findings, *finding);
}

/* Where cores were shared, leaves out the advice that may rest on the disturbed time. */
static void drop_disturbed(const struct diagnosis *diagnosis)
{
    struct findings *findings = diagnosis->run->findings;
    const struct disturbance *disturbance = &diagnosis->disturbance;
    double disturbed_s = disturbance->preempted_ns / 1e9;
    struct finding *doubt = NULL;
    FOR_EACH (struct finding, finding, findings)
        doubt = finding->comes_first ? finding : doubt;
    findings->is_disturbed = doubt != NULL;
    if (!doubt)
        return;
    disturbed_s = disturbance->threads ? INFINITY : 2 * fmax(disturbed_s, doubt->saving_s);
    const double least_s[] = {[ON_MACHINE] = 0,
                              [ON_WORK] = PLAIN_SHARE *
                                          seconds_of(diagnosis->baseline_prediction.runtime_ns),
                              [ON_WAITING] = disturbed_s};
    size_t kept = 0;
    bool drops = false;
    FOR_EACH (const struct finding, finding, findings)
        drops |= finding->saving_s < least_s[finding->kind->ground];
    if (drops)
        finding_say(doubt, " Advice that would rest on the disturbed time is left out.");
    FOR_EACH (const struct finding, finding, findings)
        if (finding->saving_s >= least_s[finding->kind->ground])
            memmove(&findings->items[kept++], finding, sizeof *finding);
    findings->count = kept;
}

/* An imbalance that moves never cancels exactly, and its remainder is no fault of its own. */
static void drop_remainders(struct findings *findings)
{
    for (size_t i = findings->count; i-- > 0;) {
        const struct finding *small = &findings->items[i];
        bool is_remainder = false;
        FOR_EACH (const struct finding, large, findings)
            is_remainder |= small->label && large->label == small->label &&
                            large->kind != small->kind && 2 * small->saving_s < large->saving_s &&
                            strcmp(large->function, small->function) == 0;
        if (is_remainder)
            findings->items[i] = findings->items[--findings->count];
    }
}

/* Replays the candidates, keeps those that save enough, and frees them all. */
static bool try_candidates(struct diagnosis *diagnosis, struct run *run, struct replay_pass *others,
                           bool *fits, struct error *error)
{
    *fits = true;
    bool replayed = replay_candidates(diagnosis, others, fits, error);
    for (size_t i = 0; replayed && *fits && i < diagnosis->candidates.count; i++)
        conclude(diagnosis, &diagnosis->candidates.items[i]);
    if (diagnosis->evidence) {
        drop_remainders(run->findings);
        drop_disturbed(diagnosis);
    }
    if (replayed && !*fits)
        lines_add(&run->warnings, "%s were not sought, as %s",
                  diagnosis->evidence ? "findings"
                                      : "the findings that compare it with smaller runs",
                  overflow_describe(diagnosis->context->trace).text);
    ARRAY_FREE(&diagnosis->candidates);
    return replayed;
}

static void keep_collectives(const struct trace *trace, struct evidence *evidence, struct run *run)
{
    struct time_by_key *places = &evidence->costs[COST_COLLECTIVES];
    struct {
        exact_sum time_ns;
        place_id place; /* where most of that is */
    } *routines = allocate(evidence->collectives.count, sizeof *routines);
    time_by_key_sort(places);
    for (size_t i = places->count; i-- > 0;) {
        routines[place_routine(places->items[i].a)].time_ns += places->items[i].time_ns;
        routines[place_routine(places->items[i].a)].place = places->items[i].a;
    }
    FOR_EACH (const struct keyed_time, late, &evidence->costs[COST_LATE_EXITS])
        routines[place_routine(late->a)].time_ns += late->time_ns;
    for (size_t routine = 0; routine < evidence->collectives.count; routine++) {
        const struct volume *volume = &evidence->collectives.items[routine];
        if (volume->count == 0)
            continue;
        struct collective_use use = {.share = (double)routines[routine].time_ns / 1e9 /
                                              run->values[METRIC_RANKS] /
                                              run->values[METRIC_REPLAYED],
                                     .average_bytes = volume->bytes / volume->count};
        TEXT_PRINT(use.name, "%s", names_text(&trace->routine_names, routine));
        struct keyed_time worst = {routines[routine].place, .time_ns = 1};
        struct finding named = {0};
        if (use.share >= NOTABLE_SHARE / 2)
            blame_calls(trace, &(struct time_by_key){&worst, 1}, &named);
        TEXT_PRINT(use.location, "%s", named.location);
        TEXT_PRINT(use.function, "%s", named.function);
        TEXT_PRINT(use.brief_location, "%s", call_text(trace, worst.a, &named).text);
        ARRAY_PUSH(&run->findings->collectives, use);
    }
    free(routines);
}

bool findings_diagnose(const struct trace *trace, struct run *run, struct replay_pass *others,
                       struct error *error)
{
    run->findings = allocate(1, sizeof *run->findings);
    struct replay_context context = context_of(trace, run);
    struct evidence evidence;
    bool fits = false, done = evidence_gather(&context, &evidence, &run->findings->code, error);
    if (done) {
        struct disturbance disturbance = disturbance_of(&context, &evidence);
        struct scenario baseline = {
            CHANGE_NOISE |
            (shares_cores(&disturbance) ? CHANGE_OVERSUBSCRIPTION : CHANGE_LATE_EXITS) |
            (evidence.devices.has_waiting ? CHANGE_DEVICE_WAITS : 0)};
        struct diagnosis diagnosis = {run,
                                      &context,
                                      &evidence,
                                      baseline,
                                      disturbance,
                                      .balanced = baseline,
                                      .paces = core_paces_of(&context, &evidence)};
        propose_all(&diagnosis, ONE_RUN);
        done = try_candidates(&diagnosis, run, others, &fits, error);
    }
    if (done && fits) {
        keep_collectives(trace, &evidence, run);
        if (*run->findings->slow_core)
            lines_add(&run->notes, "%s", run->findings->slow_core);
    } else {
        findings_clear(run->findings);
        free(run->findings);
        run->findings = NULL;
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
                         struct error *error)
{
    struct replay_context context = context_of(trace, run);
    struct diagnosis diagnosis = {run, &context, .series = series};
    propose_all(&diagnosis, SERIES);
    /* These were proposed without the trace, and know their collective only by its name. */
    FOR_EACH (struct candidate, candidate, &diagnosis.candidates) {
        candidate->scenario.routine = names_find(&trace->routine_names, candidate->finding.subject);
        blame_all_ranks(&diagnosis, &candidate->finding);
    }
    bool fits;
    return try_candidates(&diagnosis, run, &(struct replay_pass){0}, &fits, error);
}

static int by_saving(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->comes_first != b->comes_first)
        return b->comes_first - a->comes_first;
    return a->saving_s != b->saving_s ? COMPARE(b->saving_s, a->saving_s)
                                      : strcmp(a->message, b->message);
}

void findings_rank(struct findings *findings, size_t most)
{
    ARRAY_SORT(findings, by_saving);
    size_t reserved = 0, kept = 0;
    FOR_EACH (const struct finding, finding, findings)
        reserved += finding->always_shown;
    FOR_EACH (const struct finding, finding, findings) {
        reserved -= finding->always_shown;
        if (finding->always_shown || kept + reserved < most)
            memmove(&findings->items[kept++], finding, sizeof *finding);
    }
    findings->has_more = kept < findings->count;
    findings->count = kept;
}
