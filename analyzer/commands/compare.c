/* poptrace compare: what changed between two sets of runs. */
#include "analyzer/commands/console.h"
#include "analyzer/commands/present.h"
#include "analyzer/compare/comparison.h"

static struct threshold thresholds[32];
static size_t threshold_count;

static bool parse_threshold(const char *text, bool is_drop)
{
    if (threshold_count == COUNT_OF(thresholds))
        return false;
    struct threshold *threshold = &thresholds[threshold_count++];
    char key[64];
    const char *value = option_split(text, '=', key, sizeof key);
    threshold->is_drop = is_drop;
    threshold->metric = value ? metric_with_key(key) : METRIC_NONE;
    const struct metric_definition *metric = &metric_table[threshold->metric];
    /* Only a drop can do without a key. */
    if (!value)
        return is_drop && share_option.parse(text, &threshold->value);
    if (!is_compared(threshold->metric) || !(is_drop || metric->direction > 0))
        return false;
    /* A factor is read as a share, which refuses 80 where 80% or 0.8 is meant. */
    if (is_drop || metric->unit == UNIT_EFFICIENCY)
        return share_option.parse(value, &threshold->value);
    char *end;
    threshold->value = strtod(value, &end);
    return !*end && threshold->value > 0 && isfinite(threshold->value);
}

static bool parse_below(const char *text, void *target UNUSED)
{
    return parse_threshold(text, false);
}

static bool parse_drop(const char *text, void *target UNUSED)
{
    return parse_threshold(text, true);
}

static const struct option_kind below_option = {
    "the key of a factor, ipc or flop_per_s and a value, as in parallel_efficiency=0.8",
    parse_below};
static const struct option_kind drop_option = {
    "a share such as 5%, or runtime_s=5% for one of the metrics that it compares", parse_drop};

static const struct option_spec own_options[] = {
    {"fail-below", "KEY=VALUE",
     "exit with status 3 if that metric of NEW is lower; may be repeated", &below_option},
    {"fail-drop", "SHARE", "likewise if the runtime or a factor is that much worse; or KEY=SHARE",
     &drop_option},
    {0},
};

static bool compare(struct options *options, struct result_set sides[2],
                    struct comparison *comparison, struct names *crossings, struct error *error)
{
    options->study.takes_totals = true;
    options->study.parts = PART_PHASES;
    if (!result_set_load(&sides[0], options->operands[0], &options->study, error) ||
        !result_set_load(&sides[1], options->operands[1], &options->study, error) ||
        !result_sets_normalize(&sides[0], &sides[1], options->study.scaling, error) ||
        !comparison_make(&sides[0], &sides[1], comparison, error))
        return false;
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < sides[side].warnings.count; i++)
            lines_add(&comparison->warnings, "%s", names_text(&sides[side].warnings, i));
    const struct window_request *window = &options->study.analysis.window;
    if (window->kind == WINDOW_RANGE && window->range.to_ns != INT64_MAX)
        lines_add(&comparison->warnings,
                  "both sides cover the same span, which holds more work of the faster one, so "
                  "runtime and totals mean little; --iterations takes the same work of each");
    for (size_t i = 0; i < threshold_count; i++)
        if (!threshold_check(&thresholds[i], comparison, crossings, error))
            return false;
    console_warn_all("compare", &comparison->warnings);
    struct page page = page_new(&(struct series){0}, false);
    comparison_section(&page, comparison, crossings);
    bool shown = present_page(options, &page, error);
    page_free(&page);
    return shown;
}

static enum exit_status run(struct options *options, struct error *error)
{
    if (options->operand_count != 2) {
        error_set(error, "compare takes OLD and NEW; repeated runs go with commas between, as in "
                         "old1,old2 new1,new2");
        return STATUS_USAGE;
    }
    struct result_set sides[2] = {0};
    struct comparison comparison = {0};
    struct names crossings = {0};
    bool done = compare(options, sides, &comparison, &crossings, error);
    enum exit_status status = !done             ? STATUS_FAILED
                              : crossings.count ? STATUS_CROSSED
                                                : STATUS_DONE;
    if (status == STATUS_CROSSED)
        error_set(error, "%s", names_text(&crossings, 0));
    names_free(&crossings);
    comparison_free(&comparison);
    result_set_free(&sides[0]);
    result_set_free(&sides[1]);
    return status;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "OLD NEW",
    .purpose = "Show what changed between two versions or machines, with thresholds for CI",
    .details = "OLD and NEW are each a trace or the saved JSON of analyze, "
               "or several with commas between. Runs of one\n"
               "size are repetitions, whose spread tells noise from change.\n\n"
               "Examples:\n"
               "  poptrace compare before after\n"
               "  poptrace compare --format markdown --fail-drop 5% main.json try1,try2,try3\n",
    .option_sets = TAKES_FORMAT | TAKES_ANALYSIS | TAKES_SIDES,
    .own_options = own_options,
    .run = run,
};
