#include "analyzer/study/analyses.h"

#include "analyzer/findings/findings.h"
#include "analyzer/profile/profile.h"
#include "analyzer/results/node.h"
#include "common/parallel.h"
#include "common/progress.h"
#include "formats/model/totals.h"
#include "simulator/matching/match.h"
#include "simulator/matching/overflow.h"

#define ALLOCATE(pointer) ((pointer) = allocate(1, sizeof *(pointer)))

/* The analyses of one run, while they are under way. */
struct analyses {
    struct trace *trace;
    const struct study_request *request;
    struct run *run;
    struct replay_pass pass;   /* the tasks that have yet to be replayed */
    struct wait_search search; /* if the run has waits */
};

static bool can_replay(const struct run *run)
{
    return !isnan(run->values[METRIC_TRANSFER]);
}

/* NULL if they can be sought. */
static const char *why_no_findings(const struct run *run)
{
    const char *why_no_replay = run->reasons[METRIC_IDEAL_RUNTIME];
    if (!can_replay(run))
        return why_no_replay && overflow_is_reason(why_no_replay) ? why_no_replay
                                                                  : "the run cannot be replayed";
    return run->teams && teams_overlap_notably(run->teams, 1e9 * run->values[METRIC_REPLAYED])
               ? "their savings follow " MAIN_THREADS_MISLEAD
               : NULL;
}

static bool replay_leaves_a_core(const struct trace *trace)
{
    return !partition_is_divided(trace) &&
           replay_thread_count(trace) < trace->storage.resources.jobs;
}

static bool needs_phases(const struct study_request *request)
{
    return request->parts & (PART_PHASES | PART_TIMELINES | PART_FINDINGS) ||
           (request->has_scopes && request->per == PER_PHASE);
}

struct tabulating {
    const struct trace *trace;
    const struct study_request *request;
    const struct analysis_settings *settings;
    struct run *run;
    struct phases *phases;
};

static bool tabulate_or_cluster(void *context, size_t index, unsigned worker UNUSED,
                                struct error *error)
{
    struct tabulating *work = context;
    if (index == 0)
        return efficiency_analyze(work->trace, work->settings, work->run, error);
    struct window window;
    if (!window_choose(work->trace, &work->settings->window, &window, error))
        return false;
    window_free(&window);
    progress_mute(true);
    bool found = phases_find(work->trace, &window.focus, &work->request->phases,
                             ALLOCATE(work->phases), error);
    progress_mute(false);
    return found;
}

bool study_make_table(const struct trace *trace, const struct study_request *request,
                      const struct analysis_settings *settings, struct run *run,
                      struct error *error)
{
    struct tabulating work = {trace, request, settings, run};
    bool clusters = needs_phases(request) && replay_leaves_a_core(trace) &&
                    !settings->skips_replay && !trace->totals && !request->merges &&
                    settings->window.kind != WINDOW_AUTO;
    bool made = parallel_for(1U + clusters, 2, tabulate_or_cluster, &work, error);
    run->phases = work.phases;
    return made;
}

/* Findings, waits and the profile share one replay. */
static bool replay(struct analyses *analyses, struct error *error)
{
    const struct trace *trace = analyses->trace;
    const struct study_request *request = analyses->request;
    struct run *run = analyses->run;
    if (request->parts & PART_FINDINGS && why_no_findings(run))
        lines_add(&run->notes, "no findings were sought, as %s", why_no_findings(run));
    else if (request->parts & PART_FINDINGS &&
             !findings_diagnose(trace, run, &analyses->pass, error))
        return false;
    struct rules rules =
        run->waits ? WAIT_RULES : (struct rules){RULES_CAUSAL, DEFAULT_EAGER_LIMIT_BYTES};
    struct replay_report report;
    return !analyses->pass.count ||
           (match_allows_replay(trace, error) &&
            replay_in_parts(trace, &rules, &analyses->pass, &report, error) &&
            match_fits(trace, &report, error));
}

static bool add_replayed(struct analyses *analyses, struct error *error)
{
    struct trace *trace = analyses->trace;
    const struct study_request *request = analyses->request;
    unsigned parts =
        request->parts | (request->has_scopes && request->per == PER_REGION ? PART_PROFILE : 0);
    struct run *run = analyses->run;
    struct replay_pass *pass = &analyses->pass;
    struct profile_request profiling = {&run->focus, .maps_ranks = request->maps_ranks};
    if (parts & PART_PROFILE && !trace->notes[NOTE_NO_REPLAY] && run->focus.region == NO_ID)
        pass->tasks[pass->count++] = collective_times_task(&run->focus, &profiling.collectives);
    bool has_waits = parts & PART_WAITS || (parts & PART_WAITS_IF_POSSIBLE && can_replay(run) &&
                                            run->focus.region == NO_ID);
    if (has_waits && run_overlaps_notably(run))
        lines_add(&run->warnings,
                  "the critical path and the causes of waits follow " MAIN_THREADS_MISLEAD);
    if (has_waits)
        pass->tasks[pass->count++] =
            waits_begin(&analyses->search, trace, &run->focus, ALLOCATE(run->waits), error);
    bool done = replay(analyses, error);
    if (has_waits)
        done = waits_end(&analyses->search, done, error);
    profiling.waits = run->waits;
    if (done && parts & PART_PROFILE)
        done = profile_make(trace, &profiling, ALLOCATE(run->profile), error);
    ARRAY_FREE(&profiling.collectives);
    return done;
}

static bool add_phases(struct analyses *analyses, struct error *error)
{
    const struct study_request *request = analyses->request;
    struct run *run = analyses->run;
    return !needs_phases(request) || run->phases ||
           phases_find(analyses->trace, &run->focus, &request->phases, ALLOCATE(run->phases),
                       error);
}

typedef bool analysis_adder(struct analyses *analyses, struct error *error);

struct advising {
    struct analyses *analyses;
    analysis_adder *add;
    struct names *advice; /* apart from the run's notes, which `add` may change meanwhile */
};

static bool add_or_advise(void *context, size_t index, unsigned worker UNUSED, struct error *error)
{
    const struct advising *advising = context;
    const struct analyses *analyses = advising->analyses;
    if (index == 0)
        return advising->add(advising->analyses, error);
    progress_mute(true);
    bool advised = per_iteration_advise(analyses->trace, analyses->run, advising->advice, error);
    progress_mute(false);
    return advised;
}

/* Unless `advice` is NULL, the main loop is sought meanwhile, which takes only one core. */
static bool add_beside_advice(struct analyses *analyses, analysis_adder *add, struct names *advice,
                              struct error *error)
{
    const struct trace *trace = analyses->trace;
    return parallel_for(advice ? 2 : 1,
                        partition_is_divided(trace) ? 1 : trace->storage.resources.jobs,
                        add_or_advise, &(struct advising){analyses, add, advice}, error);
}

/* Of the parts, totals give only the profile's calls, functions and ranks. */
static bool add_parts_of_totals(const struct trace *trace, const struct study_request *request,
                                struct run *run, struct error *error)
{
    if (needs_phases(request))
        ALLOCATE(run->phases);
    if (request->parts & PART_FINDINGS) {
        findings_doubt_totals(trace, run);
        lines_add(&run->notes,
                  "no findings were sought, as " ONLY_TOTALS "; --compact keeps the events");
    }
    return !(request->parts & PART_PROFILE) ||
           profile_make(trace,
                        &(struct profile_request){&run->focus, .maps_ranks = request->maps_ranks},
                        ALLOCATE(run->profile), error);
}

bool study_add_analyses(struct trace *trace, const struct study_request *request, struct run *run,
                        struct error *error)
{
    if (run->only_totals)
        return add_parts_of_totals(trace, request, run, error);
    struct analyses analyses = {trace, request, run, {"replaying"}};
    struct names lines = {0};
    struct names *advice = request->advises && request->analysis.window.kind == WINDOW_DEFAULT &&
                                   run->focus.region == NO_ID && run->complete
                               ? &lines
                               : NULL;
    /* The parts of a replay wait for each other, and must not share their cores. */
    bool beside_replay = replay_leaves_a_core(trace);
    bool done = add_beside_advice(&analyses, add_phases, beside_replay ? NULL : advice, error) &&
                add_beside_advice(&analyses, add_replayed, beside_replay ? advice : NULL, error);
    struct interval_log *critical_path = run->waits ? &analyses.search.path : NULL;
    if (done && request->parts & PART_TIMELINES)
        done = timeline_make(trace, &request->timeline, critical_path, run, error);
    done &= !critical_path || interval_log_close(critical_path);
    if (lines.count)
        lines_add(&run->notes, "%s", names_text(&lines, 0));
    names_free(&lines);
    return done && (!request->histogram || histogram_make(trace, &run->focus, request->histogram,
                                                          ALLOCATE(run->histogram), error));
}
