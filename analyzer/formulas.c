#include "analyzer/formulas.h"

#include "analyzer/expression.h"
#include "formats/base/formula_files.h"
#include "formats/base/text.h"

#include <ctype.h>
#include <math.h>

struct evaluation {
    struct run *run;
    struct names names; /* of the file at hand */
    ARRAY(double) values;
};

/* Producers differ in case, in : or . before a mask, and in naming the unit first, as in skx::. */
static bool same_event(const char *a, const char *b)
{
    a = strstr(a, "::") && !strstr(b, "::") ? strstr(a, "::") + 2 : a;
    for (; *a && *b; a++, b++)
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b) &&
            !(strchr(".:", *a) && strchr(".:", *b)))
            return false;
    return *a == *b;
}

static double resolve(void *context, const char *name)
{
    const struct evaluation *evaluation = context;
    const struct run *run = evaluation->run;
    uint32_t id = names_find(&evaluation->names, name);
    if (id != NO_ID)
        return evaluation->values.items[id];
    if (strcmp(name, "cycles") == 0 || strcmp(name, "instructions") == 0)
        return run->values[*name == 'c' ? FIGURE_CYCLES : FIGURE_INSTRUCTIONS];
    for (size_t i = 0; i < run->counter_names.count; i++)
        if (same_event(names_text(&run->counter_names, i), name))
            return run->counter_totals.items[i];
    return NAN;
}

/* The first file that can compute a figure gives it. */
static bool take_line(void *context, const struct formula_line *line, struct error *error)
{
    struct evaluation *evaluation = context;
    double value;
    if (!line->number)
        names_free(&evaluation->names);
    if (!line->number || text_ends(line->name, " events"))
        return true;
    if (!expression_evaluate(line->value, resolve, evaluation, &value, error))
        return false;
    uint32_t id = names_add(&evaluation->names, line->name);
    if (id == NO_ID || !ARRAY_EXTEND(&evaluation->values, (size_t)id + 1))
        return FAIL_MEMORY(error);
    evaluation->values.items[id] = value;
    for (unsigned figure = FIGURE_FLOP; figure <= FIGURE_BACK_END; figure++)
        if (isfinite(value) && isnan(evaluation->run->values[figure]) &&
            strcmp(figure_names[figure].key, line->name) == 0)
            evaluation->run->values[figure] = value;
    return true;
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
    char folder[PATH_MAX];
    double *values = run->values;
    struct evaluation evaluation = {.run = run};
    folder_of_program(folder, BINDIR);
    bool applied =
        !has_events(run) || formula_files_read(folder, BINDIR, take_line, &evaluation, error);
    names_free(&evaluation.names);
    ARRAY_FREE(&evaluation.values);
    values[FIGURE_FLOP_RATE] = values[FIGURE_FLOP] / values[FIGURE_RUNTIME];
    values[FIGURE_INTENSITY] = values[FIGURE_MEMORY_TRAFFIC] > 0
                                   ? values[FIGURE_FLOP] / values[FIGURE_MEMORY_TRAFFIC]
                                   : NAN;
    values[FIGURE_FLOP_PER_WATT] = values[FIGURE_FLOP] / values[FIGURE_PACKAGE_ENERGY];
    return applied;
}

bool formulas_merge_counters(struct run *run, const struct run *other)
{
    double scale = run->values[FIGURE_INSTRUCTIONS] / other->values[FIGURE_INSTRUCTIONS];
    if (fabs(scale - 1) > 0.1)
        lines_add(&run->warnings,
                  "%s, which is merged into it, ran %.0f%% as many instructions; they may not be "
                  "the same run",
                  other->trace, 100 / scale);
    lines_add(&run->notes, "it has the counters of %s too", other->trace);
    for (size_t i = 0; i < other->counter_names.count; i++) {
        uint32_t id = names_add(&run->counter_names, names_text(&other->counter_names, i));
        if (id == NO_ID || (id == run->counter_totals.count &&
                            !ARRAY_PUSH(&run->counter_totals, other->counter_totals.items[i] *
                                                                  (isnan(scale) ? 1 : scale))))
            return false;
    }
    return true;
}
