/* A POP table for each main phase or named region of a series. */
#include "analyzer/metrics/node.h"
#include "analyzer/metrics/scaling.h"
#include "analyzer/phases/marks.h"
#include "analyzer/results/node.h"
#include "analyzer/results/profile.h"
#include "analyzer/study/study.h"
#include "common/text.h"
#include "formats/model/totals.h"

enum { MOST_SCOPES = 8 };
#define MAIN_SHARE 0.05 /* of the largest run */

bool scope_name_phase(struct series *series, const struct series *whole, uint32_t id,
                      struct error *error)
{
    const struct phase *phase = NULL;
    FOR_EACH (const struct run, run, whole)
        if (run->only_totals)
            return FAIL(error, "%s: --phase needs events, and " ONLY_TOTALS, run->trace);
    FOR_EACH (const struct run, run, whole)
        if (!(phase = phases_with_id(run->phases, id)))
            return FAIL(error, "%s has no phase %u (`poptrace clusters` lists those of each run)",
                        run->trace, id);
    const char *name = phase ? phase->name : "";
    series->phase = id;
    TEXT_PRINT(series->name, "%s", name);
    TEXT_PRINT(series->scope, "phase %u%s%s%s", id, *name ? " (" : "", name, *name ? ")" : "");
    return true;
}

void scope_name_region(struct series *series, const char *name)
{
    TEXT_PRINT(series->name, "%s", name);
    TEXT_PRINT(series->scope, "the region %s", name);
}

void scope_warn_of_kin(struct series *series, uint32_t id, const struct series *whole)
{
    FOR_EACH (const struct run, run, whole)
        FOR_EACH (const struct phase, phase, run->phases)
            if ((phase->split_from || phase->merges_into) &&
                (phase->id == id || phase->split_from == id || phase->merges_into == id))
                lines_add(
                    &ARRAY_LAST(series)->warnings,
                    "phase %u splits or merges between the runs, so it does not hold the same "
                    "work in all, and its speedup and scalability mean little",
                    id);
}

static void choose_phases(struct series *series)
{
    struct run *largest = ARRAY_LAST(series);
    FOR_EACH (const struct phase, phase, largest->phases) {
        struct error why;
        if (phase->share < MAIN_SHARE || series->scope_count == MOST_SCOPES)
            return;
        if (scope_name_phase(&series->scopes[series->scope_count], series, phase->id, &why))
            series->scope_count++;
        else
            lines_add(&largest->notes, "phase %u gets no table, as not all runs have it",
                      phase->id);
    }
}

static bool has_region(const struct run *run, const char *name)
{
    FOR_EACH (const struct region_profile, region, &run->profile->regions)
        if (strcmp(region->name, name) == 0 && region->inclusive_ns > 0)
            return true;
    return false;
}

static void choose_regions(struct series *series)
{
    struct run *largest = ARRAY_LAST(series);
    double run_ns = 1e9 * largest->values[METRIC_RUNTIME] * largest->values[METRIC_RANKS];
    FOR_EACH (const struct region_profile, region, &largest->profile->regions) {
        if (region->inclusive_ns < MAIN_SHARE * run_ns || series->scope_count == MOST_SCOPES)
            return;
        if (routine_classify(region->name).construct)
            continue;
        bool is_everywhere = true;
        FOR_EACH (const struct run, run, series)
            is_everywhere &= has_region(run, region->name);
        struct series *scope = &series->scopes[series->scope_count];
        if (!is_everywhere) {
            lines_add(&largest->notes, "the region %s gets no table, as not all runs have it",
                      region->name);
            continue;
        }
        scope_name_region(scope, region->name);
        series->scope_count++;
    }
}

static bool analyze_scopes(struct study *study, size_t index, struct error *error)
{
    const struct series *series = &study->series;
    const struct run *whole = &series->items[index];
    struct trace *trace = study_trace(study, whole->trace, error);
    uint32_t labels = 0;
    for (size_t i = 0; i < series->scope_count && series->scopes[i].phase; i++)
        labels |=
            2U << (phases_with_id(whole->phases, series->scopes[i].phase) - whole->phases->items);
    bool done =
        trace && (!labels || marks_insert(trace, &whole->focus, whole->phases, labels, error));
    for (size_t i = 0; done && i < series->scope_count; i++) {
        struct series *scope = &series->scopes[i];
        struct mark_name mark = mark_name(scope->phase);
        struct analysis_settings settings = study->request->analysis;
        settings.window = (struct window_request){.region = scope->phase ? mark.text : scope->name,
                                                  .chosen = &whole->focus};
        ARRAY_EXTEND(scope, index + 1);
        run_init(ARRAY_LAST(scope), whole->trace);
        ARRAY_LAST(scope)->workload = whole->workload;
        names_add(&scope->titles, title_of(series, index));
        done = efficiency_analyze(trace, &settings, ARRAY_LAST(scope), error) &&
               formulas_apply(ARRAY_LAST(scope), error);
    }
    /* The marks must not be there when the trace is next used. */
    trace_free(study->trace);
    study->trace = NULL;
    return done || !trace ? done : FAIL_IN(error, "%s", whole->trace);
}

bool scopes_add(struct study *study, struct error *error)
{
    struct series *series = &study->series;
    FOR_EACH (const struct run, run, series)
        if (run->only_totals)
            return FAIL(error, "%s: --per needs events, and " ONLY_TOTALS, run->trace);
    FOR_EACH (struct run, run, series)
        if (run_overlaps_notably(run)) {
            lines_add(&run->warnings,
                      "--per gives no tables, as they follow " MAIN_THREADS_MISLEAD);
            return true;
        }
    series->scopes = allocate(MOST_SCOPES, sizeof *series->scopes);
    (study->request->per == PER_PHASE ? choose_phases : choose_regions)(series);
    if (!series->scope_count)
        lines_add(&ARRAY_LAST(series)->warnings,
                  "--per found no %s that all runs have, with %.0f%% of the time",
                  study->request->per == PER_PHASE ? "phase" : "named region", 100 * MAIN_SHARE);
    for (size_t i = 0; series->scope_count && i < series->count; i++)
        if (!analyze_scopes(study, i, error))
            return false;
    for (struct series *scope = series->scopes; scope < series->scopes + series->scope_count;
         scope++) {
        scope->model = series->model;
        scope->reference = series->reference;
        scope->has_workloads = series->has_workloads;
        scaling_analyze(scope, series->scaling);
        if (scope->phase)
            scope_warn_of_kin(series, scope->phase, series);
    }
    return true;
}
