/* poptrace info: what a trace holds. */
#include "analyzer/commands/console.h"
#include "analyzer/commands/present.h"
#include "analyzer/profile/profile.h"

static enum exit_status run(struct options *options, struct error *error)
{
    if (!(options->format->audience & (FOR_TERMINAL | FOR_JSON))) {
        error_set(error, "info prints only --format text or json");
        return STATUS_USAGE;
    }
    const char *path = options->operands[0];
    options->study.takes_totals = true;
    struct trace *trace = study_open(path, &options->study, error);
    if (!trace)
        return STATUS_FAILED;
    struct summary summary;
    bool done = summary_make(trace, path, &summary, error);
    console_warn_all(path, &trace->diagnostics.warnings);
    if (done) {
        struct page page = page_new(NULL, false);
        summary_section(&page, &summary);
        done = present_page(options, &page, error);
        page_free(&page);
    }
    summary_free(&summary);
    trace_free(trace);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command info_command = {
    .name = "info",
    .operands = "TRACE",
    .purpose = "Say what a trace holds, and whether it is whole",
    .details = "Of a job that hangs or was killed, it says which call each rank was in. A running "
               "job is not\n"
               "disturbed. The formats are text and json.\n\nExample:\n  poptrace info run16\n",
    .option_sets = TAKES_FORMAT,
    .single_operand = true,
    .run = run,
};
