/* poptrace convert: writes a trace, or a window of it, in another format. */
#include "analyzer/commands/console.h"
#include "analyzer/commands/output.h"
#include "analyzer/export/event_tables.h"
#include "analyzer/export/phase_bursts.h"
#include "analyzer/profile/launchers.h"
#include "common/text.h"
#include "formats/model/cut.h"
#include "formats/table.h"
#include "simulator/matching/match.h"
#include "simulator/matching/overflow.h"

static enum event_table table = EVENT_TABLES;

static const struct option_spec own_options[] = {
    {"table", EVENT_TABLE_NAMES, "what a .csv file has a row for (calls)", NULL, &table},
    {0},
};

struct conversion {
    const struct options *options;
    struct trace *trace;
    bool has_window;
    struct focus focus;
    struct phases phases;
};

static bool choose_window(struct conversion *conversion, struct error *error)
{
    const struct window_request *request = &conversion->options->study.analysis.window;
    const struct trace *trace = conversion->trace;
    struct window window;
    conversion->has_window = conversion->options->window_given && request->kind != WINDOW_ALL;
    conversion->focus = (struct focus){{trace->span.from_ns, trace->span.to_ns + 1}, false, NO_ID};
    if (!conversion->has_window)
        return true;
    /* Clocks are corrected when messages are matched. If that had to be given up, the ranks would
     * be cut at different moments. */
    if (trace->flags & TRACE_UNCOUNTED_MESSAGES)
        return FAIL(error, "a window cannot be cut out of it: %s", overflow_describe(trace).text);
    if (!window_choose(trace, request, &window, error))
        return false;
    window_free(&window);
    conversion->focus = window.focus;
    return true;
}

/* Those of the default window, so that they have the numbers which `clusters` gives. A trace that
 * has none can still be converted. */
static void find_phases(struct conversion *conversion)
{
    struct window window;
    struct error cause;
    if (window_choose(conversion->trace, &(struct window_request){0}, &window, &cause)) {
        window_free(&window);
        if (phases_find(conversion->trace, &window.focus, &conversion->options->study.phases,
                        &conversion->phases, &cause))
            return;
    }
    conversion->phases.count = 0;
    trace_warn(conversion->trace, "the phases are left out: %s", cause.text);
}

static void warn(const struct conversion *conversion)
{
    overflow_forget(conversion->trace);
    console_warn_all(conversion->options->operands[0], &conversion->trace->diagnostics.warnings);
}

static bool fill_table(FILE *out, void *context, struct error *error)
{
    const struct conversion *conversion = context;
    return event_table_write(out, table, conversion->trace, &conversion->phases,
                             launchers_list_work, conversion->focus.window, error);
}

static bool write_table(struct conversion *conversion, struct error *error)
{
    if (event_table_has_phases(table))
        find_phases(conversion);
    if (table == TABLE_SAMPLES && !trace_samples(conversion->trace))
        trace_warn(conversion->trace, "it has no samples, so the table is empty");
    if (table == TABLE_KERNELS && !trace_has_devices(conversion->trace))
        trace_warn(conversion->trace, "it has no devices, so the table is empty");
    warn(conversion);
    return output_fill(conversion->options->output, fill_table, conversion, error);
}

static bool cut(const struct conversion *conversion, struct error *error)
{
    const struct focus *focus = &conversion->focus;
    return !conversion->has_window ||
           (trace_cut(conversion->trace, focus->window, focus->ends_at_finalize, error) &&
            match_trace(conversion->trace, error)) ||
           FAIL_IN(error, "%s", conversion->options->operands[0]);
}

/* The bursts are labelled before the cut, which would change those at the window's ends. */
static bool write_trace(struct conversion *conversion, struct error *error)
{
    char stem[PATH_MAX];
    const char *output = conversion->options->output;
    struct interval_log bursts;
    struct names names = {0};
    struct derived derived = {match_list_messages, NULL, &names};
    bool written = true;
    if (trace_format_by_ending(output, stem)->shows_phases)
        find_phases(conversion);
    if (conversion->phases.count) {
        interval_log_open(derived.phase_bursts = &bursts, conversion->trace, error);
        written =
            phase_bursts_list(&conversion->phases, &conversion->focus, &bursts, &names, error);
    }
    if ((written = written && cut(conversion, error))) {
        warn(conversion);
        written = output_write(conversion->trace, &derived, output, error);
    }
    names_free(&names);
    return (!derived.phase_bursts || interval_log_close(&bursts)) && written;
}

static enum exit_status prepare(const struct options *options, bool is_table, struct error *error)
{
    if (!is_table && table != EVENT_TABLES) {
        error_set(error, "--table goes with a FILE that ends in .csv");
        return STATUS_USAGE;
    }
    if (!is_table) {
        enum exit_status status = output_prepare(options->output, options->force, error);
        if (status == STATUS_USAGE)
            text_print(error->text + strlen(error->text), sizeof error->text - strlen(error->text),
                       "; its events as .csv");
        return status;
    }
    table = table == EVENT_TABLES ? TABLE_CALLS : table;
    return (options->force || !path_exists(options->output) ||
            FAIL(error, "%s exists; --force replaces it", options->output)) &&
                   output_make_folder(options->output, error)
               ? STATUS_DONE
               : STATUS_FAILED;
}

static enum exit_status run(struct options *options, struct error *error)
{
    const char *path = options->operands[0];
    bool is_table = text_ends(options->output, ".csv");
    enum exit_status status = prepare(options, is_table, error);
    if (status != STATUS_DONE)
        return status;
    struct conversion conversion = {options, study_open(path, &options->study, error)};
    bool converted = conversion.trace &&
                     (choose_window(&conversion, error) || FAIL_IN(error, "%s", path)) &&
                     (is_table ? write_table : write_trace)(&conversion, error);
    phases_clear(&conversion.phases);
    trace_free(conversion.trace);
    return converted ? STATUS_DONE : STATUS_FAILED;
}

const struct command convert_command = {
    .name = "convert",
    .operands = "TRACE -o FILE",
    .purpose =
        "Write a trace as a pack, or for Vampir, Paraver, Perfetto, a flame graph or a notebook",
    .details =
        "With .csv it gets a row for each event. Without --window the whole trace is written.\n\n"
        "Examples:\n"
        "  poptrace convert run512 -o run512.poppack\n"
        "  poptrace convert run512 --window 10s:10.2s -o step.json\n"
        "  poptrace convert run512 -o run512.folded\n"
        "  poptrace convert run512 --table bursts -o bursts.csv\n",
    .option_sets = TAKES_WINDOW | TAKES_OUTPUT | TAKES_FORCE,
    .own_options = own_options,
    .single_operand = true,
    .is_distributed = true,
    .run = run,
};
