/* The node-level metrics, which the formula files derive from a run's counters. */
#include "analyzer/metrics/node.h"

#include "analyzer/metrics/event_totals.h"
#include "analyzer/metrics/expression.h"
#include "analyzer/metrics/formula_gaps.h"
#include "common/formula_files.h"
#include "common/text.h"

#include <math.h>

/* A share that is the rest of others comes out this far below zero from slight errors in them. */
#define SHARE_SLACK 0.02

/* A name that a line of the file being read defines. */
struct variable {
    double value;
    double counted_share; /* the least of the events that it rests on */
    unsigned line;
    bool used;
    char lacking[128]; /* the first name that it needs and that has no value */
};

struct evaluation {
    struct run *run;
    const char *processor;
    bool tries_all;      /* lines of other processors count too, but give no metric */
    char path[PATH_MAX]; /* of the file being read */
    bool is_users, has_lines, has_users_files;
    struct names names;
    ARRAY(struct variable) variables;
    struct variable pending;      /* of the line being read */
    bool just_gave[METRIC_COUNT]; /* the file's last formula for a metric gave its value */
    char *failures[METRIC_COUNT]; /* why the user's formula for a metric gave none */
    struct formula_gap gaps[METRIC_COUNT];
};

static bool is_fact(const char *name)
{
    return strcmp(name, "smt") == 0 || strcmp(name, "vector_bits") == 0;
}

static double fact_of(const struct evaluation *evaluation, const char *name)
{
    char start[32];
    TEXT_PRINT(start, " %s=", name);
    const char *fact = strstr(evaluation->processor, start);
    return fact ? strtod(fact + strlen(start), NULL) : evaluation->tries_all ? 1 : NAN;
}

static double resolve(void *context, const char *name)
{
    struct evaluation *evaluation = context;
    struct variable *pending = &evaluation->pending;
    uint32_t id = names_find(&evaluation->names, name);
    struct variable *variable = id == NO_ID ? NULL : &evaluation->variables.items[id];
    struct event_total event = event_total(evaluation->run, name);
    double value = variable        ? variable->value
                   : is_fact(name) ? fact_of(evaluation, name)
                                   : event.count;
    if (variable)
        variable->used = true;
    pending->counted_share =
        fmin(pending->counted_share, variable ? variable->counted_share : event.share);
    if (isnan(value) && !*pending->lacking)
        TEXT_PRINT(pending->lacking, "%s", variable ? variable->lacking : name);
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
    memset(evaluation->just_gave, 0, sizeof evaluation->just_gave);
}

static void give_metric(struct evaluation *evaluation, enum metric metric)
{
    struct run *run = evaluation->run;
    const struct variable *formula = &evaluation->pending;
    const char *failure = evaluation->failures[metric];
    run->values[metric] = formula->value;
    if (formula->counted_share < 1)
        lines_add(&run->notes,
                  "the events of %s took turns on the counters, so its figures are estimates",
                  set_of_metric(metric));
    if (evaluation->is_users)
        return;
    if (failure)
        lines_add(&run->warnings, "%s, so %s is that of poptrace's own %s", failure,
                  metric_table[metric].key, path_name(evaluation->path));
    if (metric_table[metric].unit != UNIT_SHARE)
        return;
    if (formula->value < -SHARE_SLACK || formula->value > 1 + SHARE_SLACK)
        lines_add(&run->warnings, "%s is not between 0 and 1, so the counters do not suit %s",
                  metric_table[metric].key, path_name(evaluation->path));
    else
        run->values[metric] = fmin(fmax(formula->value, 0), 1);
}

static void keep_failure(struct evaluation *evaluation, enum metric metric)
{
    const struct variable *formula = &evaluation->pending;
    struct formula_gap *gap = &evaluation->gaps[metric];
    struct event_total lacking = event_total(evaluation->run, formula->lacking);
    char failure[sizeof gap->failure];
    TEXT_PRINT(failure, "%s%s",
               !*formula->lacking          ? "divides by zero"
               : is_fact(formula->lacking) ? "needs a fact that " PROCESSOR_VARIABLE " must give: "
                                           : "needs a counter that the trace lacks: ",
               formula->lacking);
    if (lacking.is_recorded)
        gap->miscounted = lacking.why_not;
    /* Of several formulas, one that has all its counters is the one that was meant. */
    if (!*gap->failure || !*formula->lacking)
        TEXT_PRINT(gap->failure, "%s", failure);
    if (evaluation->is_users && !evaluation->failures[metric])
        evaluation->failures[metric] =
            text_format("%s:%u %s", evaluation->path, formula->line, failure);
}

/* The first formula that can compute a metric gives it. If that is one of ours although the user
 * has one, the user is told. */
static void offer_metric(struct evaluation *evaluation, enum metric metric)
{
    struct formula_gap *gap = &evaluation->gaps[metric];
    bool has_value = isfinite(evaluation->pending.value);
    evaluation->just_gave[metric] = false;
    if (!isnan(evaluation->run->values[metric]))
        return;
    if (evaluation->tries_all) {
        if (has_value && !*gap->elsewhere)
            TEXT_PRINT(gap->elsewhere, "%s", path_name(evaluation->path));
    } else if (has_value) {
        give_metric(evaluation, metric);
        evaluation->just_gave[metric] = true;
    } else {
        keep_failure(evaluation, metric);
    }
}

static bool take_formula(struct evaluation *evaluation, const struct formula_line *line,
                         struct error *error)
{
    struct variable *formula = &evaluation->pending;
    *formula = (struct variable){.counted_share = 1, .line = line->number};
    /* Even a line for other processors must have the right syntax, and makes use of names. */
    if (!expression_evaluate(line->value, resolve, evaluation, &formula->value, error))
        return false;
    if (evaluation->tries_all ? isnan(formula->value) : !line->applies)
        return true;
    enum metric metric = metric_with_key(line->name);
    if (metric_table[metric].has_formula) {
        formula->used = true;
        offer_metric(evaluation, metric);
    }
    ARRAY_EXTEND(&evaluation->variables, evaluation->names.count + 1);
    evaluation->variables.items[names_add(&evaluation->names, line->name)] = *formula;
    return true;
}

/* A line of words about a metric, or about all those of a set. */
static void take_remark(struct evaluation *evaluation, const struct formula_line *line)
{
    struct run *run = evaluation->run;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct formula_gap *gap = &evaluation->gaps[metric];
        if (!metric_table[metric].has_formula ||
            (strcmp(line->name, metric_table[metric].key) != 0 &&
             strcmp(line->name, set_of_metric(metric)) != 0))
            continue;
        if (line->kind == FORMULA_UNAVAILABLE && !*gap->stated)
            TEXT_PRINT(gap->stated, "%s", line->value);
        else if (line->kind != FORMULA_UNAVAILABLE && evaluation->just_gave[metric])
            lines_add(line->kind == FORMULA_NOTE ? &run->notes : &run->warnings, "%s", line->value);
    }
}

static bool take_line(void *context, const struct formula_line *line, struct error *error)
{
    struct evaluation *evaluation = context;
    if (evaluation->tries_all && line->is_users)
        return true;
    if (line->kind == FORMULA_FILE) {
        close_file(evaluation);
        TEXT_PRINT(evaluation->path, "%s", line->path);
        evaluation->has_users_files |= evaluation->is_users = line->is_users;
    }
    evaluation->has_lines = line->kind != FORMULA_FILE;
    if (line->kind >= FORMULA_UNAVAILABLE && line->applies)
        take_remark(evaluation, line);
    return line->kind != FORMULA_VALUE || take_formula(evaluation, line, error);
}

static bool read_files(struct evaluation *evaluation, struct error *error)
{
    char folder[PATH_MAX];
    folder_of_program(folder, BINDIR);
    bool read = formula_files_read(
        folder, BINDIR, &(struct formula_reader){evaluation->processor, take_line, evaluation},
        error);
    close_file(evaluation);
    evaluation->is_users = false;
    return read;
}

static bool evaluate_files(struct run *run, struct error *error)
{
    const char *given = getenv(PROCESSOR_VARIABLE), *users = getenv(FORMULAS_VARIABLE);
    struct evaluation evaluation = {.run = run,
                                    .processor = *run->processor   ? run->processor
                                                 : given && *given ? given
                                                                   : PROCESSOR_UNNAMED};
    bool evaluated = read_files(&evaluation, error);
    /* If another processor's formula has all its events, the user counted them for that metric. */
    evaluation.tries_all = true;
    evaluated = evaluated && (!has_special_events(run) || read_files(&evaluation, error));
    formula_gaps_explain(run, evaluation.processor, evaluation.gaps);
    if (users && *users && !evaluation.has_users_files)
        lines_add(&run->warnings, "%s names %s, which has no file that ends in .formulas",
                  FORMULAS_VARIABLE, users);
    ARRAY_FREE(&evaluation.variables);
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        free(evaluation.failures[metric]);
    return evaluated;
}

static bool wants_formulas(const struct run *run)
{
    for (size_t i = 0; i < run->counter_names.count; i++)
        if (!text_starts(names_text(&run->counter_names, i), "poptrace:"))
            return true;
    return *run->processor || has_special_events(run);
}

bool formulas_apply(struct run *run, struct error *error)
{
    double *values = run->values;
    bool applied = !wants_formulas(run) || evaluate_files(run, error);
    values[METRIC_FLOP_RATE] = values[METRIC_FLOP] / values[METRIC_RUNTIME];
    values[METRIC_INTENSITY] = values[METRIC_MEMORY_TRAFFIC] > 0
                                   ? values[METRIC_FLOP] / values[METRIC_MEMORY_TRAFFIC]
                                   : NAN;
    values[METRIC_FLOP_PER_WATT] = values[METRIC_FLOP] / values[METRIC_PACKAGE_ENERGY];
    return applied;
}

static int length_without_sets(const char *processor)
{
    const char *sets = strstr(processor, " " FACT_ASKED);
    return (int)(sets ? (size_t)(sets - processor) : strlen(processor));
}

/* The run takes on what the other asked for. False if their events are of different processors. */
static bool merge_processors(struct run *run, const struct run *other)
{
    int own = length_without_sets(run->processor), others = length_without_sets(other->processor);
    if (own && others &&
        (own != others || strncmp(run->processor, other->processor, (size_t)own) != 0)) {
        lines_add(&run->warnings, "the counters of %s are left out: they are of %.*s, not of %.*s",
                  other->trace, others, other->processor, own, run->processor);
        return false;
    }
    size_t used = strlen(run->processor);
    text_print(run->processor + used, sizeof run->processor - used, "%s",
               other->processor + (own ? others : 0));
    used = strlen(run->why_no_counters);
    text_print(run->why_no_counters + used, sizeof run->why_no_counters - used, "\n%s",
               other->why_no_counters);
    return true;
}

void formulas_merge_counters(struct run *run, const struct run *other)
{
    double scale = run->values[METRIC_INSTRUCTIONS] / other->values[METRIC_INSTRUCTIONS];
    if (fabs(scale - 1) > 0.1)
        lines_add(&run->warnings,
                  "%s, which is merged into it, ran %.0f%% as many instructions; they may not be "
                  "the same run",
                  other->trace, 100 / scale);
    if (!merge_processors(run, other))
        return;
    lines_add(&run->notes, "it has the counters of %s too", other->trace);
    for (size_t i = 0; i < other->counter_names.count; i++) {
        uint32_t id = names_add(&run->counter_names, names_text(&other->counter_names, i));
        if (id == run->counter_totals.count)
            ARRAY_PUSH(&run->counter_totals,
                       other->counter_totals.items[i] * (isnan(scale) ? 1 : scale));
    }
}
