#include "analyzer/commands/command.h"

#include "analyzer/commands/console.h"
#include "common/files.h"
#include "common/parallel.h"
#include "common/quantity.h"
#include "common/text.h"
#include "formats/table.h"

#include <stdio.h>
#include <unistd.h>

static struct options options = {
    .study = {
        .analysis = {.rules = {RULES_CAUSAL, DEFAULT_EAGER_LIMIT_BYTES}, .finds_eager_limit = true},
        .resources.memory_bytes = DEFAULT_MEMORY_BYTES,
        .phases.least_burst_ns = NO_TIME,
        .most_findings = 5}};

/* Lists that options.study points to. The operands have the reference added. */
static ARRAY(struct window_request) windows;
static ARRAY(double) workloads;
static ARRAY(char *) operands;

/* In 1:2min the 1 may be meant as seconds or as minutes. In 0:2min and 1:2s there is no doubt. */
static bool unit_is_in_doubt(const char *time, const char *other)
{
    const char *unit = other + strspn(other, "0123456789.eE+- ");
    return quantity_is_bare(time) && strtod(time, NULL) != 0 && *unit && strcasecmp(unit, "s") != 0;
}

static bool parse_span(const char *text, struct window_request *window)
{
    static const char *const kinds[] = {"default", "all", "auto"};
    char from[64];
    for (window->kind = 0; window->kind < COUNT_OF(kinds); window->kind++)
        if (strcmp(text, kinds[window->kind]) == 0)
            return true;
    const char *to = option_split(text, ':', from, sizeof from);
    window->range = (struct interval){0, INT64_MAX};
    return to && !strchr(from, ':') && !unit_is_in_doubt(from, to) && !unit_is_in_doubt(to, from) &&
           (!*from || quantity_parse_time(from, &window->range.from_ns)) &&
           (!*to || quantity_parse_time(to, &window->range.to_ns)) &&
           window->range.from_ns < window->range.to_ns;
}

static bool parse_window(const char *text, void *target)
{
    options.window_given = true;
    bool valid = parse_span(text, target);
    ARRAY_PUSH(&windows, *(struct window_request *)target);
    return valid;
}

static bool parse_workloads(const char *text, void *target UNUSED)
{
    workloads.count = 0;
    for (;;) {
        char *end;
        double size = strtod(text, &end);
        end += strspn(end, " ");
        if (!(size >= 1e-30 && size <= 1e30))
            return false;
        ARRAY_PUSH(&workloads, size);
        if (*end != ',')
            return !*end;
        text = end + 1;
    }
}

static bool parse_scopes(const char *text, void *target)
{
    options.study.has_scopes = true;
    *(enum scope_kind *)target = strcmp(text, "phase") == 0 ? PER_PHASE : PER_REGION;
    return strcmp(text, "phase") == 0 || strcmp(text, "region") == 0;
}

static bool parse_iterations(const char *text, void *target)
{
    struct window_request *window = target;
    char first[32];
    const char *last = option_split(text, ':', first, sizeof first);
    window->first_iteration = 1;
    return last && (!*first || count_option.parse(first, &window->first_iteration)) &&
           (!*last || (count_option.parse(last, &window->last_iteration) &&
                       window->first_iteration <= window->last_iteration));
}

static bool parse_eager_limit(const char *text, void *target)
{
    options.study.analysis.finds_eager_limit = false;
    return size_option.parse(text, target);
}

static bool parse_jobs(const char *text, void *target)
{
    uint64_t jobs = 0;
    bool valid = count_option.parse(text, &jobs) && jobs <= 1024;
    *(unsigned *)target = (unsigned)jobs;
    return valid;
}

static bool parse_memory(const char *text, void *target)
{
    return size_option.parse(text, target) && *(uint64_t *)target >= MIN_MEMORY_BYTES;
}

static bool parse_roof(const char *text, void *target)
{
    struct roof *roof = target;
    char *end;
    roof->flop_per_s = strtod(text, &end);
    return *end == ',' && roof->flop_per_s > 0 && roof->flop_per_s < 1e18 &&
           quantity_parse_rate(end + 1, &roof->bytes_per_s);
}

static bool parse_format(const char *text, void *target)
{
    return (*(const struct output_format **)target = output_format_named(text, FOR_PRINTING));
}

static bool parse_plot_format(const char *text, void *target)
{
    return (*(const struct output_format **)target = output_format_named(text, FOR_PLOTS));
}

/* command_parse fills these from the table of output formats. */
static char format_names[128], plot_format_names[128];

static const struct option_kind format_option = {format_names, parse_format};
static const struct option_kind plot_format_option = {plot_format_names, parse_plot_format};
static const struct option_kind roof_option = {"FLOP/s and a bandwidth, as in 60e9,5GB/s",
                                               parse_roof};
static const struct option_kind window_option = {
    "default, all, auto, or FROM:TO with FROM before TO and a unit on each, as in 500ms:2s",
    parse_window};
static const struct option_kind iterations_option = {"FIRST:LAST, counted from 1, as in 10:20",
                                                     parse_iterations};
static const struct option_kind workloads_option = {
    "a size above 0 for each trace, with commas between, as in 1,2,8", parse_workloads};
static const struct option_kind scopes_option = {"phase or region", parse_scopes};
static const struct option_kind eager_limit_option = {"a size such as 32KiB", parse_eager_limit};
static const struct option_kind jobs_option = {"a number from 1 to 1024", parse_jobs};
static const struct option_kind memory_option = {"a size of at least 64MiB", parse_memory};

static const struct {
    unsigned set; /* 0 for all commands */
    struct option_spec spec;
} shared[] = {
    {TAKES_OUTPUT,
     {"output", "FILE", "where to write; the extension chooses the format", &text_option,
      &options.output, 'o'}},
    {TAKES_FORCE, {"force", NULL, "replace FILE if it exists", &flag_option, &options.force, 'f'}},
    {TAKES_FORMAT,
     {"format", format_names, "the format of the output (text)", &format_option, &options.format}},
    {TAKES_TABLE,
     {"table", "KEY", "which table --format csv prints, by its JSON key", &text_option,
      &options.table}},
    {TAKES_PLOT,
     {"plot", "DIR", "draw plots there, each with its data and script", &text_option,
      &options.plot_folder}},
    {TAKES_PLOT,
     {"plot-format", plot_format_names, "the format of those plots (svg)", &plot_format_option,
      &options.plot_format}},
    {TAKES_WINDOW,
     {"window", "SPAN",
      "default, all, auto (the main loop) or 2s:3.5s; in a series, once or for each trace",
      &window_option, &options.study.analysis.window}},
    {TAKES_WINDOW,
     {"iterations", "FIRST:LAST", "only these iterations of the main loop, counted from 1",
      &iterations_option, &options.study.analysis.window}},
    {TAKES_WINDOW,
     {"iteration-marker", "PATTERN", "count iterations by this function, line, call or region",
      &text_option, &options.study.analysis.window.iteration_marker}},
    {TAKES_FINDINGS,
     {"phase", "N", "only this phase, as `clusters` numbers them", &count_option,
      &options.study.phase}},
    {TAKES_FINDINGS,
     {"per", "phase|region", "add a table for each main phase, or named region", &scopes_option,
      &options.study.per}},
    {TAKES_REGION,
     {"region", "NAME", "only the time inside this named region", &text_option,
      &options.study.analysis.window.region}},
    {TAKES_REPLAY,
     {"ideal", "causal|dimemas",
      "the rules of the ideal network; dimemas lines up with published tables", NULL,
      &options.study.analysis.rules.set}},
    {TAKES_EAGER_LIMIT,
     {"eager-limit", "SIZE",
      "sends of this size or more wait for the receiver (as the trace shows)", &eager_limit_option,
      &options.study.analysis.rules.eager_limit_bytes}},
    {TAKES_SCALING,
     {"scaling", "auto|strong|weak", "whether the problem grows with the ranks (auto)", NULL,
      &options.study.scaling}},
    {TAKES_SERIES,
     {"workload", "LIST", "the sizes of the problems, in the order of the traces, as in 1,2,8",
      &workloads_option}},
    {TAKES_SERIES,
     {"reference", "TRACE", "the run that scalability is relative to (the smallest)", &text_option,
      &options.study.reference}},
    {TAKES_REPLAY,
     {"model", "multiplicative|additive|talp|basicanalysis",
      "factors multiply up; their losses add up; or OpenMP has that tool's formulas", NULL,
      &options.study.model}},
    {TAKES_REPLAY,
     {"merge", NULL, "runs of one size are one run, recorded with different counters", &flag_option,
      &options.study.merges}},
    {TAKES_FINDINGS,
     {"roof", "FLOPS,RATE", "the peaks of one core, for the roofline, as in 60e9,5GB/s",
      &roof_option, &options.study.roof}},
    {TAKES_FINDINGS,
     {"findings", "N", "how many to list (5)", &count_option, &options.study.most_findings}},
    {TAKES_FINDINGS,
     {"no-findings", NULL, "the table alone, which is quicker", &flag_option,
      &options.no_findings}},
    {TAKES_FINDINGS,
     {"project", "RANKS", "extend the factors of three or more runs to that size", &count_option,
      &options.study.projected_ranks}},
    {0,
     {"jobs", "N", "threads to use (one per processor)", &jobs_option,
      &options.study.resources.jobs, 'j'}},
    {0,
     {"memory", "SIZE", "memory to stay within (1GiB); the rest goes to a temporary file",
      &memory_option, &options.study.resources.memory_bytes}},
    {0, {"strict", NULL, "exit with status 1 after any warning", &flag_option, &options.strict}},
    {0, {"help", NULL, "show this text", &flag_option, &options.help, 'h'}},
};

static const struct option_spec *specs_of(const struct command *command)
{
    enum { MOST_OWN = 16 };
    static struct option_spec specs[MOST_OWN + COUNT_OF(shared) + 1];
    size_t count = 0;
    for (; command->own_options && count < MOST_OWN && command->own_options[count].name; count++)
        specs[count] = command->own_options[count];
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (!shared[i].set || shared[i].set & command->option_sets)
            specs[count++] = shared[i].spec;
    return specs;
}

void command_print_help(const struct command *command)
{
    printf("Usage: poptrace %s [OPTIONS] %s\n\n%s.\n\nOptions:\n", command->name, command->operands,
           command->purpose);
    options_print(specs_of(command));
    if (command->option_sets & TAKES_FORCE)
        printf("\nFILE ends in %s.\n", trace_formats_list(true).text);
    printf("\n%s", command->details);
}

/* Of several that are not one for each trace, the last counts. */
static bool check_windows(const struct command *command, struct error *error)
{
    struct window_request *window = &options.study.analysis.window;
    bool counts = window->first_iteration || window->iteration_marker, has_loop = false;
    bool are_alike = true;
    FOR_EACH (const struct window_request, own, &windows)
        are_alike &= own->kind == window->kind && own->kind != WINDOW_RANGE;
    if (are_alike)
        windows.count = 0;
    if (windows.count > 1 && windows.count == options.operand_count &&
        !(command->option_sets & TAKES_SIDES)) {
        options.study.windows = windows.items;
        options.study.window_count = windows.count;
        FOR_EACH (struct window_request, own, &windows) {
            struct window_request span = *own;
            has_loop |= span.kind == WINDOW_AUTO;
            *own = span.kind == WINDOW_AUTO ? *window
                                            : (struct window_request){.region = window->region};
            own->kind = span.kind;
            own->range = span.range;
        }
    } else if (windows.count > 1 && options.operand_count > 1) {
        struct names warning = {0};
        lines_add(&warning, "%s, so the last is used for all",
                  command->option_sets & TAKES_SIDES ? "it takes one --window"
                                                     : "there is not one --window for each trace");
        console_warn_all(command->name, &warning);
        names_free(&warning);
    }
    if (counts && options.window_given && window->kind != WINDOW_AUTO && !has_loop)
        return FAIL(error, "--%s goes with --window auto, and with no other",
                    window->first_iteration ? "iterations" : "iteration-marker");
    window->kind = counts ? WINDOW_AUTO : window->kind;
    options.window_given |= counts;
    return true;
}

/* A reference that is not among the traces is added before them. */
static void add_reference(void)
{
    const char *reference = options.study.reference;
    char stem[PATH_MAX];
    /* Any other name may be a label, even if there is such a file. */
    bool is_missing =
        reference &&
        (path_exists_in(reference, "traces.otf2") ||
         path_exists_in(reference, "eztrace_log.otf2") || path_exists_in(reference, "journal") ||
         (trace_format_by_ending(reference, stem) && access(reference, F_OK) == 0));
    for (size_t i = 0; is_missing && i < options.operand_count; i++)
        is_missing = !path_is_same(reference, options.operands[i]);
    if (!is_missing)
        return;
    ARRAY_PUSH(&operands, (char *)reference);
    for (size_t i = 0; i < options.operand_count; i++)
        ARRAY_PUSH(&operands, options.operands[i]);
    options.operands = operands.items;
    options.operand_count = operands.count;
}

static bool check_series(struct error *error)
{
    struct study_request *study = &options.study;
    study->workloads = workloads.items;
    if (workloads.count && workloads.count != options.operand_count)
        return FAIL(error, "--workload has %zu size%s for %zu trace%s", workloads.count,
                    plural(workloads.count), options.operand_count, plural(options.operand_count));
    if (workloads.count && study->scaling != SCALING_AUTO)
        return FAIL(error, "--workload says how the problem grows, and so goes without --scaling");
    if ((study->phase != 0) + study->has_scopes + (study->analysis.window.region != NULL) > 1)
        return FAIL(error, "give only one of --phase, --region and --per");
    return !study->phase || !study->merges || FAIL(error, "--phase goes without --merge");
}

static bool has_optional_value(const struct command *command)
{
    for (const struct option_spec *spec = command->own_options; spec && spec->name; spec++)
        if (spec->value && *spec->value == '[')
            return true;
    return false;
}

static bool check(const struct command *command, struct error *error)
{
    add_reference();
    if (!check_windows(command, error) || !check_series(error))
        return false;
    if (options.operand_count == 0)
        return FAIL(error, "%s needs %s", command->name, command->operands);
    if (options.operand_count > 1 && command->single_operand)
        return FAIL(error, "%s takes one trace, not %zu%s", command->name, options.operand_count,
                    has_optional_value(command) ? " (an option's [=VALUE] needs its equals sign)"
                                                : "");
    if (strstr(command->operands, "-o FILE") && !options.output)
        return FAIL(error, "%s needs -o FILE", command->name);
    return !options.table || options.format->audience == FOR_CSV ||
           FAIL(error, "--table goes with --format csv");
}

struct options *command_parse(const struct command *command, int count, char **arguments,
                              struct error *error)
{
    struct resources *resources = &options.study.resources;
    resources->jobs = parallel_default_jobs();
    output_formats_list(FOR_PRINTING, format_names, sizeof format_names);
    output_formats_list(FOR_PLOTS, plot_format_names, sizeof plot_format_names);
    options.format = output_format_named("text", FOR_PRINTING);
    options.plot_format = output_format_named("svg", FOR_PLOTS);
    if (!options_parse(specs_of(command), count, arguments, error))
        return NULL;
    options.operands = arguments + optind;
    options.operand_count = (size_t)(count - optind);
    /* Each thread needs buffers of a few MiB. */
    resources->jobs = (unsigned)MINIMUM(resources->jobs, resources->memory_bytes >> 25);
    return options.help || check(command, error) ? &options : NULL;
}
