#include "analyzer/study/study.h"

#include "analyzer/findings/findings.h"
#include "analyzer/metrics/efficiency.h"
#include "analyzer/metrics/node.h"
#include "analyzer/metrics/scaling.h"
#include "analyzer/phases/phases.h"
#include "analyzer/study/analyses.h"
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

/* Makes it the one trace in memory. Its messages need not be matched yet. */
static struct trace *hold_trace(struct study *study, const char *path, struct error *error)
{
    if (study->trace && strcmp(study->path, path) == 0)
        return study->trace;
    trace_free(study->trace);
    text_replace(&study->path, path);
    study->trace = read_trace(path, study->request, error);
    if (!study->trace)
        error_prefix(error, "%s", path);
    return study->trace;
}

static struct trace *study_trace(struct study *study, const char *path, struct error *error)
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
        if (i > 0 && run->findings && findings_have_trends(series, run)) {
            const struct trace *trace = study_trace(study, run->trace, error);
            uint64_t eager_limit_bytes = study->request->analysis.rules.eager_limit_bytes;
            if (!trace || !findings_add_trends(trace, series, run, eager_limit_bytes, error))
                return false;
        }
        if (run->findings)
            findings_rank(run->findings, study->request->most_findings);
    }
    return true;
}

void study_describe(const struct study_request *request, char *text, size_t size)
{
    static const char *const windows[] = {"", " --window all", " --window auto", ""};
    const struct analysis_settings *analysis = &request->analysis;
    const struct window_request *window = &analysis->window;
    char words[512], limit[48] = "", span[96] = "", end[32] = "";
    if (window->kind == WINDOW_RANGE && window->range.to_ns != INT64_MAX)
        TEXT_PRINT(end, "%.12gs", seconds_of(window->range.to_ns));
    else if (window->last_iteration)
        TEXT_PRINT(end, "%" PRIu64, window->last_iteration);
    if (window->kind == WINDOW_RANGE)
        TEXT_PRINT(span, " --window %.12gs:%s", seconds_of(window->range.from_ns), end);
    else if (window->first_iteration)
        TEXT_PRINT(span, " --iterations %" PRIu64 ":%s", window->first_iteration, end);
    if (analysis->rules.eager_limit_bytes != DEFAULT_EAGER_LIMIT_BYTES)
        TEXT_PRINT(limit, " --eager-limit %" PRIu64, analysis->rules.eager_limit_bytes);
    TEXT_PRINT(words, "%s%s%s%s%s%s%s", windows[window->kind], span,
               analysis->rules.set == RULES_DIMEMAS ? " --ideal dimemas" : "", limit,
               request->model == MODEL_ADDITIVE ? " --model additive" : "",
               analysis->window.region ? " --region " : "",
               analysis->window.region ? analysis->window.region : "");
    text_print(text, size, "%s", words + (*words == ' '));
}

bool study_run(struct study *study, const struct study_request *request, char *const *paths,
               size_t count, struct error *error)
{
    study->request = request;
    struct series *series = &study->series;
    struct analysis_settings settings = request->analysis;
    struct error caveat = {""};
    if (settings.window.kind == WINDOW_AUTO && count > 1 &&
        !align_iterations(study, paths, count, &settings.window, &caveat, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!add_run(study, paths[i], &settings, error))
            return false;
        if (*caveat.text)
            lines_add(&ARRAY_LAST(series)->warnings, "%s", caveat.text);
    }
    for (size_t i = 0; i < series->count; i++)
        if (!formulas_apply(&series->items[i], error))
            return false;
    scaling_analyze(series, request->scaling);
    titles_choose(series);
    if (series->items[0].phases)
        tracking_follow(series);
    series->model = request->model;
    study_describe(request, series->options, sizeof series->options);
    series->roof = request->roof;
    return finish_findings(study, error) &&
           (!request->projected_ranks || projection_make(series, request->projected_ranks, error));
}

void study_free(struct study *study)
{
    series_free(&study->series);
    trace_free(study->trace);
    free(study->path);
}
