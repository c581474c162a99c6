#include "analyzer/study/study.h"

#include "analyzer/findings/findings.h"
#include "analyzer/metrics/efficiency.h"
#include "analyzer/metrics/node.h"
#include "analyzer/metrics/scaling.h"
#include "analyzer/phases/marks.h"
#include "analyzer/phases/phases.h"
#include "analyzer/study/analyses.h"
#include "common/files.h"
#include "common/quantity.h"
#include "common/text.h"
#include "formats/open.h"
#include "simulator/matching/match.h"
#include "simulator/matching/overflow.h"

#include <inttypes.h>
#include <math.h>

static struct trace *read_trace(const char *path, const struct study_request *request,
                                struct error *error)
{
    struct trace *trace = trace_open(path, request->resources, error);
    if (trace && trace->totals && !request->takes_totals) {
        error_set(error, "this command needs events, and " ONLY_TOTALS
                         "; analyze, profile, report, compare and info read it");
        trace_free(trace);
        return NULL;
    }
    if (trace)
        overflow_heal(trace);
    return trace;
}

struct trace *study_open(const char *path, const struct study_request *request, struct error *error)
{
    struct trace *trace = read_trace(path, request, error);
    if (trace && match_trace(trace, error))
        return trace;
    trace_free(trace);
    error_prefix(error, "%s", path);
    return NULL;
}

static const struct run *run_of(const struct series *series, const char *path)
{
    const struct run *run = series->items;
    while (strcmp(run->trace, path) != 0)
        run++;
    return run;
}

static bool mark_phase(const struct study *study, struct error *error)
{
    const struct run *whole = run_of(study->whole, study->path);
    const struct phase *phase = phases_with_id(whole->phases, study->series.phase);
    return match_trace(study->trace, error) &&
           marks_insert(study->trace, &whole->focus, whole->phases,
                        2U << (phase - whole->phases->items), error);
}

/* Makes it the one trace in memory. Its messages need not be matched yet. */
static struct trace *hold_trace(struct study *study, const char *path, struct error *error)
{
    if (study->trace && strcmp(study->path, path) == 0)
        return study->trace;
    trace_free(study->trace);
    text_replace(&study->path, path);
    study->trace = read_trace(path, study->request, error);
    if (study->trace && (!study->whole || mark_phase(study, error)))
        return study->trace;
    error_prefix(error, "%s", path);
    return NULL;
}

struct trace *study_trace(struct study *study, const char *path, struct error *error)
{
    struct trace *trace = hold_trace(study, path, error);
    return trace && (match_trace(trace, error) || FAIL_IN(error, "%s", path)) ? trace : NULL;
}

/* Narrows the request to the iterations that all runs have, or says why that cannot be done. */
static bool align_iterations(struct study *study, char *const *paths, size_t count,
                             struct window_request *request, struct error *caveat,
                             struct error *error)
{
    size_t fewest = SIZE_MAX, most = 0;
    uint64_t marker = 0;
    bool one_marker = true;
    for (size_t i = count; i-- > 0;) {
        const struct trace *trace = study_trace(study, paths[i], error);
        struct window window;
        if (!trace ||
            !(window_choose(trace, request, &window, error) || FAIL_IN(error, "%s", paths[i])))
            return false;
        size_t found = iterations_count(&window.loop);
        one_marker &= !most || marker == window.loop.marker;
        marker = window.loop.marker;
        fewest = MINIMUM(fewest, found);
        most = MAXIMUM(most, found);
        window_free(&window);
        if (!found) {
            request->kind = WINDOW_DEFAULT;
            error_set(caveat, "%s has no period, so all runs get the default window", paths[i]);
            return true;
        }
    }
    if (fewest != most && !one_marker)
        error_set(caveat,
                  "the runs' iterations differ in number (%zu to %zu) and are counted by different "
                  "calls, so their windows may not be comparable",
                  fewest, most);
    else if (!request->last_iteration)
        request->last_iteration = fewest;
    return true;
}

/* Matching changes nothing in a sound trace, so the ideal replay checks the trace as it goes. Only
 * if it finds a fault is the trace matched by itself, and analyzed again. */
static bool match_and_analyze(struct trace *trace, const char *path,
                              const struct study_request *request,
                              const struct analysis_settings *settings, struct run *run,
                              struct error *error)
{
    if (trace->totals || trace->flags & TRACE_MATCHED)
        return study_make_table(trace, request, settings, run, error);
    if (!settings->skips_replay && settings->rules.set == RULES_CAUSAL &&
        !trace->notes[NOTE_NO_REPLAY]) {
        struct replay_report report;
        struct analysis_settings checking = *settings;
        checking.rules.checks = true;
        checking.report = &report;
        if (study_make_table(trace, request, &checking, run, error)) {
            match_accept(trace, &report);
            run->values[METRIC_MESSAGES] = (double)trace->messages;
            return true;
        }
        run_free(run);
        run_init(run, path);
    }
    return match_trace(trace, error) && study_make_table(trace, request, settings, run, error);
}

static bool add_run(struct study *study, const char *path, const struct analysis_settings *settings,
                    struct error *error)
{
    struct series *series = &study->series;
    ARRAY_EXTEND(series, series->count + 1);
    run_init(ARRAY_LAST(series), path);
    struct trace *trace = hold_trace(study, path, error);
    struct run *run = ARRAY_LAST(series), *twin = series->items;
    if (!trace || !(match_and_analyze(trace, path, study->request, settings, run, error) ||
                    FAIL_IN(error, "%s", path)))
        return false;
    while (twin->values[METRIC_RANKS] != run->values[METRIC_RANKS] ||
           twin->values[METRIC_THREADS] != run->values[METRIC_THREADS])
        twin++;
    if (!study->request->merges || twin == run)
        return study_add_analyses(trace, study->request, run, error) || FAIL_IN(error, "%s", path);
    formulas_merge_counters(twin, run);
    for (size_t i = 0; i < run->warnings.count; i++)
        lines_add(&twin->warnings, "%s: %s", path, names_text(&run->warnings, i));
    twin->complete &= run->complete;
    run_free(run);
    series->count--;
    return true;
}

/* The largest run comes first, as its trace may still be in memory. */
static bool finish_findings(struct study *study, struct error *error)
{
    struct series *series = &study->series;
    for (size_t i = series->count; i-- > 0;) {
        struct run *run = &series->items[i];
        if (i > series->reference && run->findings && findings_have_trends(series, run)) {
            const struct trace *trace = study_trace(study, run->trace, error);
            if (!trace || !findings_add_trends(trace, series, run, error))
                return false;
        }
        if (run->findings)
            findings_rank(run->findings, study->request->most_findings);
    }
    return true;
}

static void describe_window(const struct window_request *window, char *text, size_t size)
{
    static const char *const windows[] = {"", " --window all", " --window auto", ""};
    char span[96] = "", end[32] = "";
    if (window->kind == WINDOW_RANGE && window->range.to_ns != INT64_MAX)
        TEXT_PRINT(end, "%.12gs", seconds_of(window->range.to_ns));
    else if (window->last_iteration)
        TEXT_PRINT(end, "%" PRIu64, window->last_iteration);
    if (window->kind == WINDOW_RANGE)
        TEXT_PRINT(span, " --window %.12gs:%s", seconds_of(window->range.from_ns), end);
    else if (window->first_iteration)
        TEXT_PRINT(span, " --iterations %" PRIu64 ":%s", window->first_iteration, end);
    text_print(text, size, "%s%s%s%s", windows[window->kind], span,
               window->iteration_marker ? " --iteration-marker " : "",
               window->iteration_marker ? window->iteration_marker : "");
}

void study_describe(const struct study_request *request, char *text, size_t size)
{
    const struct analysis_settings *analysis = &request->analysis;
    char words[512], limit[48] = "", phase[48] = "", model[48] = "", window[300] = "";
    if (!request->window_count)
        describe_window(&analysis->window, window, sizeof window);
    for (size_t i = 0; i < request->window_count; i++)
        describe_window(&request->windows[i], window + strlen(window),
                        sizeof window - strlen(window));
    if (request->phase)
        TEXT_PRINT(phase, " --phase %" PRIu64, request->phase);
    if (request->model != MODEL_MULTIPLICATIVE)
        TEXT_PRINT(model, " --model %s", model_name(request->model));
    if (!analysis->finds_eager_limit)
        TEXT_PRINT(limit, " --eager-limit %" PRIu64, analysis->rules.eager_limit_bytes);
    TEXT_PRINT(words, "%s%s%s%s%s%s%s", window, phase,
               analysis->rules.set == RULES_DIMEMAS ? " --ideal dimemas" : "", limit, model,
               analysis->window.region ? " --region " : "",
               analysis->window.region ? analysis->window.region : "");
    text_print(text, size, "%s", words + (*words == ' '));
}

static bool find_reference(struct series *series, const char *name, struct error *error)
{
    for (size_t i = 0; name && i < series->count; i++) {
        series->reference = i;
        if (path_is_same(name, series->items[i].trace) || strcmp(name, title_of(series, i)) == 0)
            return true;
    }
    return !name ||
           FAIL(error, "--reference %s is neither one of the runs nor the title of one column",
                name);
}

/* The same seconds of a faster run hold more of its work. */
static void warn_of_one_span(struct series *series)
{
    const struct run *reference = series_reference(series);
    FOR_EACH (struct run, run, series)
        if (fabs(log(run->whole_s / reference->whole_s)) > 0.1)
            lines_add(&run->warnings,
                      "it lasts %s and %s lasts %s, so the same span holds different work, and "
                      "speedup and scalability mean little; give a --window for each trace, or "
                      "--window auto",
                      quantity_time(run->whole_s).text, title_of(series, series->reference),
                      quantity_time(reference->whole_s).text);
}

static bool add_runs(struct study *study, char *const *paths, size_t count, struct error *error)
{
    const struct study_request *request = study->request;
    struct series *series = &study->series;
    struct analysis_settings settings = request->analysis;
    struct mark_name mark = mark_name(series->phase);
    struct error caveat = {""};
    if (settings.window.kind == WINDOW_AUTO && count > 1 && !request->windows && !study->whole &&
        !align_iterations(study, paths, count, &settings.window, &caveat, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t before = series->count;
        if (study->whole)
            settings.window = (struct window_request){
                .region = mark.text, .chosen = &run_of(study->whole, paths[i])->focus};
        else if (request->windows)
            settings.window = request->windows[i];
        if (!add_run(study, paths[i], &settings, error))
            return false;
        if (request->workloads && series->count > before)
            ARRAY_LAST(series)->workload = request->workloads[i];
        if (*caveat.text)
            lines_add(&ARRAY_LAST(series)->warnings, "%s", caveat.text);
    }
    FOR_EACH (struct run, run, series)
        if (!formulas_apply(run, error))
            return false;
    return true;
}

static bool make_series(struct study *study, char *const *paths, size_t count, struct error *error)
{
    const struct study_request *request = study->request;
    struct series *series = &study->series;
    if (!add_runs(study, paths, count, error))
        return false;
    scaling_sort(series);
    titles_choose(series);
    if (!find_reference(series, request->reference, error))
        return false;
    series->has_workloads = request->workloads != NULL;
    scaling_analyze(series, study->whole ? study->whole->scaling : request->scaling);
    if (request->analysis.window.kind == WINDOW_RANGE && !request->windows && !study->whole)
        warn_of_one_span(series);
    if (series->items[0].phases)
        tracking_follow(series);
    series->model = request->model;
    study_describe(request, series->options, sizeof series->options);
    series->roof = request->roof;
    return finish_findings(study, error) &&
           (!request->projected_ranks || projection_make(series, request->projected_ranks, error));
}

/* A phase has its id only once the phases of all runs are known, so each trace is read twice. */
static bool make_series_of_phase(struct study *study, char *const *paths, size_t count,
                                 struct error *error)
{
    struct study_request request = *study->request;
    request.parts = PART_PHASES;
    request.analysis.skips_replay = true;
    request.advises = false;
    request.projected_ranks = 0;
    struct study whole = {.request = &request};
    bool done = make_series(&whole, paths, count, error) &&
                scope_name_phase(&study->series, &whole.series,
                                 (uint32_t)MINIMUM(request.phase, UINT32_MAX), error);
    trace_free(whole.trace);
    whole.trace = NULL;
    study->whole = &whole.series;
    done = done && make_series(study, paths, count, error);
    for (size_t i = 0; done && i < whole.series.count; i++)
        for (size_t line = 0; line < whole.series.items[i].warnings.count; line++)
            lines_add(&study->series.items[i].warnings, "%s",
                      names_text(&whole.series.items[i].warnings, line));
    if (done)
        scope_warn_of_kin(&study->series, study->series.phase, &whole.series);
    study->whole = NULL;
    study_free(&whole);
    return done;
}

bool study_run(struct study *study, const struct study_request *request, char *const *paths,
               size_t count, struct error *error)
{
    study->request = request;
    if (request->analysis.window.region)
        scope_name_region(&study->series, request->analysis.window.region);
    return (request->phase ? make_series_of_phase : make_series)(study, paths, count, error) &&
           (!request->has_scopes || scopes_add(study, error));
}

void study_free(struct study *study)
{
    series_free(&study->series);
    trace_free(study->trace);
    free(study->path);
}
