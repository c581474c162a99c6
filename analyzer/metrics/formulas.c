/* The node-level metrics, which the formula files derive from a run's counters. */
#include "analyzer/metrics/node.h"

#include "analyzer/metrics/expression.h"
#include "common/formula_files.h"
#include "common/text.h"

#include <ctype.h>
#include <math.h>

/* A name that a line of the file being read defines. */
struct variable {
    double value;
    unsigned line;
    bool used;
    char lacking[128]; /* the first name that it needs and that has no value */
};

struct evaluation {
    struct run *run;
    char path[PATH_MAX]; /* of the file being read */
    bool is_users, has_lines, has_users_files;
    struct names names;
    ARRAY(struct variable) variables;
    struct variable pending;      /* of the line being read */
    char *failures[METRIC_COUNT]; /* why the user's formula for a metric gave none */
};

/* Tools spell one event differently: in upper or lower case, with : or . before its mask, and with
 * or without a prefix such as skx::. */
static bool same_event(const char *a, const char *b)
{
    a = strstr(a, "::") && !strstr(b, "::") ? strstr(a, "::") + 2 : a;
    for (; *a && *b; a++, b++)
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b) &&
            !(strchr(".:", *a) && strchr(".:", *b)))
            return false;
    return *a == *b;
}

static double count_of(const struct run *run, const char *name)
{
    if (strcmp(name, "cycles") == 0 || strcmp(name, "instructions") == 0)
        return run->values[*name == 'c' ? METRIC_CYCLES : METRIC_INSTRUCTIONS];
    for (size_t i = 0; i < run->counter_names.count; i++)
        if (same_event(names_text(&run->counter_names, i), name))
            return run->counter_totals.items[i];
    return NAN;
}

static double resolve(void *context, const char *name)
{
    struct evaluation *evaluation = context;
    uint32_t id = names_find(&evaluation->names, name);
    struct variable *variable = id == NO_ID ? NULL : &evaluation->variables.items[id];
    double value = variable ? variable->value : count_of(evaluation->run, name);
    if (variable)
        variable->used = true;
    if (isnan(value) && !*evaluation->pending.lacking)
        TEXT_PRINT(evaluation->pending.lacking, "%s", variable ? variable->lacking : name);
    return value;
}

/* Warns of what has no effect in a user's file. An unused name is most likely a misspelt metric. */
static void close_file(struct evaluation *evaluation)
{
    if (evaluation->is_users && !evaluation->has_lines)
        lines_add(&evaluation->run->warnings, "%s has no effect: it is empty, or all a comment",
                  evaluation->path);
    for (size_t i = 0; evaluation->is_users && i < evaluation->names.count; i++)
        if (!evaluation->variables.items[i].used)
            lines_add(
                &evaluation->run->warnings,
                "%s:%u has no effect: '%s' is not a metric (such as flop or memory_bytes), and "
                "no later line uses it",
                evaluation->path, evaluation->variables.items[i].line,
                names_text(&evaluation->names, i));
    names_free(&evaluation->names);
}

/* The first file that can compute a metric gives it. If that is one of ours although the user has a
 * formula, the user is told. */
static void offer_metric(struct evaluation *evaluation, enum metric metric)
{
    const struct variable *formula = &evaluation->pending;
    char **failure = &evaluation->failures[metric];
    if (!isnan(evaluation->run->values[metric]))
        return;
    if (isfinite(formula->value)) {
        evaluation->run->values[metric] = formula->value;
        if (*failure && !evaluation->is_users)
            lines_add(&evaluation->run->warnings, "%s, so %s is that of poptrace's own %s",
                      *failure, metric_table[metric].key, path_name(evaluation->path));
    } else if (evaluation->is_users && !*failure) {
        *failure = text_format("%s:%u %s%s", evaluation->path, formula->line,
                               *formula->lacking ? "needs a counter that the trace lacks: "
                                                 : "divides by zero",
                               formula->lacking);
    }
}

static bool take_line(void *context, const struct formula_line *line, struct error *error)
{
    struct evaluation *evaluation = context;
    struct variable *formula = &evaluation->pending;
    if (!line->number) {
        close_file(evaluation);
        TEXT_PRINT(evaluation->path, "%s", line->path);
        evaluation->has_users_files |= evaluation->is_users = line->is_users;
    }
    evaluation->has_lines = line->number > 0;
    if (!line->number || text_ends(line->name, " events"))
        return true;
    *formula = (struct variable){.line = line->number};
    if (!expression_evaluate(line->value, resolve, evaluation, &formula->value, error))
        return false;
    enum metric metric = metric_with_key(line->name);
    if (metric_table[metric].has_formula) {
        formula->used = true;
        offer_metric(evaluation, metric);
    }
    ARRAY_EXTEND(&evaluation->variables, evaluation->names.count + 1);
    evaluation->variables.items[names_add(&evaluation->names, line->name)] = *formula;
    return true;
}

static bool evaluate_files(struct run *run, struct error *error)
{
    char folder[PATH_MAX];
    struct evaluation evaluation = {.run = run};
    folder_of_program(folder, BINDIR);
    bool evaluated = formula_files_read(folder, BINDIR, take_line, &evaluation, error);
    close_file(&evaluation);
    const char *users = getenv(FORMULAS_VARIABLE);
    if (users && *users && !evaluation.has_users_files)
        lines_add(&run->warnings, "%s names %s, which has no file that ends in .formulas",
                  FORMULAS_VARIABLE, users);
    ARRAY_FREE(&evaluation.variables);
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        free(evaluation.failures[metric]);
    return evaluated;
}

static bool has_events(const struct run *run)
{
    for (size_t i = 0; i < run->counter_names.count; i++)
        if (!text_starts(names_text(&run->counter_names, i), "poptrace:"))
            return true;
    return false;
}

bool formulas_apply(struct run *run, struct error *error)
{
    double *values = run->values;
    bool applied = !has_events(run) || evaluate_files(run, error);
    values[METRIC_FLOP_RATE] = values[METRIC_FLOP] / values[METRIC_RUNTIME];
    values[METRIC_INTENSITY] = values[METRIC_MEMORY_TRAFFIC] > 0
                                   ? values[METRIC_FLOP] / values[METRIC_MEMORY_TRAFFIC]
                                   : NAN;
    values[METRIC_FLOP_PER_WATT] = values[METRIC_FLOP] / values[METRIC_PACKAGE_ENERGY];
    return applied;
}

void formulas_merge_counters(struct run *run, const struct run *other)
{
    double scale = run->values[METRIC_INSTRUCTIONS] / other->values[METRIC_INSTRUCTIONS];
    if (fabs(scale - 1) > 0.1)
        lines_add(&run->warnings,
                  "%s, which is merged into it, ran %.0f%% as many instructions; they may not be "
                  "the same run",
                  other->trace, 100 / scale);
    lines_add(&run->notes, "it has the counters of %s too", other->trace);
    for (size_t i = 0; i < other->counter_names.count; i++) {
        uint32_t id = names_add(&run->counter_names, names_text(&other->counter_names, i));
        if (id == run->counter_totals.count)
            ARRAY_PUSH(&run->counter_totals,
                       other->counter_totals.items[i] * (isnan(scale) ? 1 : scale));
    }
}
