#include "analyzer/results/run.h"

#include "analyzer/results/findings.h"
#include "analyzer/results/node.h"
#include "analyzer/results/phases.h"
#include "analyzer/results/profile.h"
#include "analyzer/results/timeline.h"
#include "analyzer/results/waits.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void run_init(struct run *run, const char *trace)
{
    *run = (struct run){.trace = allocated(strdup(trace)), .workload = 1, .complete = true};
    FOR_EACH_METRIC (metric)
        run->values[metric] = NAN;
}

void run_free(struct run *run)
{
    if (run->teams) {
        for (size_t i = 0; i < run->teams->regions.count; i++)
            free(run->teams->regions.items[i].name);
        ARRAY_FREE(&run->teams->regions);
        time_by_key_free(&run->teams->serial_work);
    }
    if (run->sensors)
        ARRAY_FREE(&run->sensors->mappings);
    if (run->phases)
        phases_clear(run->phases);
    if (run->profile) {
        names_free(&run->profile->names);
        ARRAY_FREE(&run->profile->calls);
        ARRAY_FREE(&run->profile->regions);
        ARRAY_FREE(&run->profile->paths);
        FOR_EACH (struct function_profile, function, &run->profile->code.functions)
            free(function->by_cell);
        ARRAY_FREE(&run->profile->code.functions);
        ARRAY_FREE(&run->profile->code.sources);
        ARRAY_FREE(&run->profile->code.tree);
        ARRAY_FREE(&run->profile->sites);
        ARRAY_FREE(&run->profile->ranks);
        ARRAY_FREE(&run->profile->files);
        ARRAY_FREE(&run->profile->kernels);
        ARRAY_FREE(&run->profile->devices);
        free(run->profile->matrix);
    }
    if (run->waits) {
        time_by_key_free(&run->waits->sites);
        time_by_key_free(&run->waits->critical);
        time_by_key_free(&run->waits->causes);
        ARRAY_FREE(&run->waits->ranks);
    }
    if (run->timeline)
        timeline_clear(run->timeline);
    if (run->findings)
        findings_clear(run->findings);
    void *const owned[] = {run->trace,     run->teams,   run->sensors, run->phases,  run->timeline,
                           run->histogram, run->profile, run->waits,   run->findings};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    FOR_EACH_METRIC (metric)
        free(run->reasons[metric]);
    names_free(&run->warnings);
    names_free(&run->notes);
    names_free(&run->counter_names);
    ARRAY_FREE(&run->counter_totals);
    ARRAY_FREE(&run->work_s);
    ARRAY_FREE(&run->iterations);
}

static void free_runs(struct series *series)
{
    for (size_t i = 0; i < series->count; i++)
        run_free(&series->items[i]);
    if (series->projection) {
        run_free(&series->projection->run);
        ARRAY_FREE(&series->projection->factors);
    }
    free(series->projection);
    names_free(&series->titles);
    ARRAY_FREE(series);
}

void series_free(struct series *series)
{
    for (size_t i = 0; i < series->scope_count; i++)
        free_runs(&series->scopes[i]);
    free(series->scopes);
    free_runs(series);
}

void run_withhold(struct run *run, enum metric metric, const char *reason)
{
    char *copy = reason ? allocated(strdup(reason)) : NULL;
    free(run->reasons[metric]);
    run->reasons[metric] = copy;
    run->values[metric] = NAN;
}

void lines_add(struct names *lines, const char *format, ...)
{
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    names_add(lines, line.text);
}

const char *model_name(enum model model)
{
    static const char *const names[] = {"multiplicative", "additive", "talp", "basicanalysis"};
    return names[model];
}

/* TALP builds its factors up from the active time, by adding one kind of idle time after another.
 */
static double factor_of_talp(const struct talp_times *times, enum metric factor)
{
    double with_serial_ns = times->active_ns + times->serial_ns,
           with_uneven_ns = with_serial_ns + times->uneven_ns,
           all_ns = with_uneven_ns + times->scheduling_ns;
    return factor == METRIC_OMP_SERIALIZATION  ? times->active_ns / with_serial_ns
           : factor == METRIC_OMP_LOAD_BALANCE ? with_serial_ns / with_uneven_ns
           : factor == METRIC_OMP_SCHEDULING   ? with_uneven_ns / all_ns
                                               : times->active_ns / all_ns;
}

double reported(const struct series *series, const struct run *run, enum metric metric)
{
    if (model_is_talps(series->model) && factor_is_within(metric, METRIC_OMP_PARALLEL))
        return run->teams && !isnan(run->values[metric]) ? factor_of_talp(&run->teams->talp, metric)
                                                         : NAN;
    return series->model == MODEL_ADDITIVE ? factor_additive(run->values, metric)
                                           : run->values[metric];
}

bool run_has_openmp(const struct run *run)
{
    return run->teams && run->teams->is_openmp;
}

const char *label_of(const struct series *series, enum metric metric)
{
    bool has_openmp = false;
    FOR_EACH (const struct run, run, series)
        has_openmp |= run_has_openmp(run);
    return metric_label(metric, has_openmp);
}

bool run_overlaps_notably(const struct run *run)
{
    return run->teams && teams_overlap_notably(run->teams, 1e9 * run->values[METRIC_RUNTIME]);
}
