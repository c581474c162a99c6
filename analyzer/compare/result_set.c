#include "analyzer/compare/result_set.h"
#include "analyzer/results/phases.h"

#include "common/files.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

static void add_phase(struct result_set *set, const char *location, double time_s)
{
    struct outcome *outcome = ARRAY_LAST(set);
    if (!outcome->partial && !events_stop_early(outcome->values))
        ARRAY_PUSH(&outcome->phases, (struct phase_time){names_add(&set->locations, location),
                                                         time_s / outcome->values[METRIC_THREADS]});
}

static double number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool add_saved_run(struct result_set *set, const char *path, const json_t *run,
                          struct error *error)
{
    ARRAY_EXTEND(set, set->count + 1);
    double *values = ARRAY_LAST(set)->values;
    FOR_EACH_METRIC (metric)
        values[metric] = number_in(run, metric_table[metric].key);
    ARRAY_LAST(set)->partial = json_is_true(json_object_get(run, "partial"));
    if (!(values[METRIC_RUNTIME] > 0 && values[METRIC_RANKS] >= 1 && values[METRIC_THREADS] >= 1) ||
        !json_object_get(run, "load_balance"))
        return FAIL(error, "it is not what `poptrace analyze --format json` writes");
    /* A release that lacks this key called all threads those of OpenMP. */
    set->has_openmp |=
        !isnan(values[METRIC_OMP_PARALLEL]) && !json_is_false(json_object_get(run, "openmp"));
    const json_t *warnings = json_object_get(run, "warnings"),
                 *phases = json_object_get(run, "phases");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            lines_add(&set->warnings, "%s: %s", path,
                      json_string_value(json_array_get(warnings, i)));
    for (size_t i = 0; i < json_array_size(phases); i++) {
        const char *location =
            json_string_value(json_object_get(json_array_get(phases, i), "location"));
        if (location)
            add_phase(set, location, number_in(json_array_get(phases, i), "time_s"));
    }
    return true;
}

static bool add_document(struct result_set *set, const char *path, const json_t *root,
                         struct error *error)
{
    const json_t *runs = json_object_get(root, "runs");
    const char *options = json_string_value(json_object_get(root, "options"));
    if (number_in(root, "schema") > 1)
        return FAIL(error, "it was written by a later poptrace (schema %.0f)",
                    number_in(root, "schema"));
    if (!json_array_size(runs))
        return FAIL(error, "it is not what `poptrace analyze --format json` writes");
    names_add(&set->options, options ? options : "");
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (!add_saved_run(set, path, json_array_get(runs, i), error))
            return false;
    return true;
}

/* Leaves the file at its first brace. NULL if it is no JSON. */
static FILE *open_saved(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    int first = file ? fgetc(file) : EOF;
    while (first > 0 && strchr("\xEF\xBB\xBF \t\r\n", first))
        first = fgetc(file);
    if (first == '{' && ungetc(first, file) != EOF)
        return file;
    if (file)
        fclose(file);
    return NULL;
}

static bool add_saved(struct result_set *set, const char *path, FILE *file, struct error *error)
{
    json_error_t complaint;
    json_t *root = json_loadf(file, 0, &complaint);
    bool added = root ? add_document(set, path, root, error)
                      : FAIL(error, "line %d: %s", complaint.line, complaint.text);
    json_decref(root);
    fclose(file);
    return added || FAIL_IN(error, "%s", path);
}

static bool add_traces(struct result_set *set, char *const *paths, size_t count,
                       const struct study_request *request, struct error *error)
{
    struct study study = {0};
    bool added = study_run(&study, request, paths, count, error);
    for (const struct run *run = study.series.items; added && run < ARRAY_END(&study.series);
         run++) {
        ARRAY_EXTEND(set, set->count + 1);
        FOR_EACH_METRIC (metric)
            ARRAY_LAST(set)->values[metric] = reported(&study.series, run, metric);
        ARRAY_LAST(set)->partial = run->partial;
        set->has_openmp |= run_has_openmp(run);
        for (size_t i = 0; i < run->phases->count; i++)
            add_phase(set, run->phases->items[i].location, run->phases->items[i].time_s);
        for (size_t i = 0; i < run->warnings.count; i++)
            lines_add(&set->warnings, "%s: %s", run->trace, names_text(&run->warnings, i));
    }
    study_free(&study);
    return added;
}

bool result_set_load(struct result_set *set, const char *operand,
                     const struct study_request *request, struct error *error)
{
    ARRAY(char *) traces = {0};
    const char *separators = path_exists(operand) ? "" : ",";
    char *list = allocated(strdup(operand)), *rest;
    bool loaded = true;
    for (char *path = strtok_r(list, separators, &rest); loaded && path;
         path = strtok_r(NULL, separators, &rest)) {
        FILE *saved = open_saved(path);
        if (saved)
            loaded = add_saved(set, path, saved, error);
        else
            ARRAY_PUSH(&traces, path);
    }
    loaded = loaded &&
             (!traces.count || add_traces(set, traces.items, traces.count, request, error)) &&
             (set->count || FAIL(error, "'%s' names no run", operand));
    char options[512];
    study_describe(request, options, sizeof options);
    if (loaded && (traces.count || *options))
        names_add(&set->options, options);
    ARRAY_FREE(&traces);
    free(list);
    return loaded;
}

void result_set_free(struct result_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        ARRAY_FREE(&set->items[i].phases);
    ARRAY_FREE(set);
    names_free(&set->locations);
    names_free(&set->warnings);
    names_free(&set->options);
}

const struct outcome *result_set_first_of_size(const struct result_set *set,
                                               const struct outcome *like)
{
    FOR_EACH (const struct outcome, run, set)
        if (same_size(run, like))
            return run;
    return NULL;
}

bool result_set_has_one_size(const struct result_set *set)
{
    size_t same = 0;
    while (same < set->count && same_size(&set->items[same], set->items))
        same++;
    return same == set->count;
}
