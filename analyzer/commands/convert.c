/* poptrace convert: writes a trace, or a window of it, in another format. */
#include "analyzer/commands/console.h"
#include "analyzer/commands/output.h"
#include "formats/model/cut.h"
#include "simulator/matching/match.h"
#include "simulator/matching/overflow.h"

static bool cut(struct trace *trace, const struct options *options, struct error *error)
{
    struct window window;
    if (!options->window_given || options->study.analysis.window.kind == WINDOW_ALL)
        return true;
    /* Clocks are corrected when messages are matched. If that had to be given up, the ranks would
     * be cut at different moments. */
    if (trace->flags & TRACE_UNCOUNTED_MESSAGES)
        return FAIL(error, "a window cannot be cut out of it: %s", overflow_describe(trace).text);
    if (!window_choose(trace, &options->study.analysis.window, &window, error))
        return false;
    window_free(&window);
    return trace_cut(trace, window.focus.window, window.focus.ends_at_finalize, error) &&
           match_trace(trace, error);
}

static enum exit_status run(struct options *options, struct error *error)
{
    const char *path = options->operands[0];
    enum exit_status status = output_prepare(options->output, options->force, error);
    if (status != STATUS_DONE)
        return status;
    struct trace *trace = study_open(path, &options->study, error);
    bool converted = trace && (cut(trace, options, error) || FAIL_IN(error, "%s", path));
    if (converted) {
        overflow_forget(trace);
        console_warn_all(path, &trace->diagnostics.warnings);
        converted = output_write(trace, options->output, error);
    }
    trace_free(trace);
    return converted ? STATUS_DONE : STATUS_FAILED;
}

const struct command convert_command = {
    .name = "convert",
    .operands = "TRACE -o FILE",
    .purpose = "Write a trace as a pack, or for Vampir, Paraver, Perfetto or a flame graph",
    .details = "Without --window the whole trace is written.\n\n"
               "Examples:\n"
               "  poptrace convert run512 -o run512.poppack\n"
               "  poptrace convert run512 --window 10s:10.2s -o step.json\n"
               "  poptrace convert run512 -o run512.folded\n",
    .option_sets = TAKES_WINDOW | TAKES_OUTPUT | TAKES_FORCE,
    .single_operand = true,
    .is_distributed = true,
    .run = run,
};
