/* poptrace waits: wait states and the critical path. */
#include "analyzer/commands/present.h"

static void fill(struct page *page)
{
    runs_section(page, RUNS_SINGLE);
    waits_section(page);
    warnings_section(page);
}

static enum exit_status run(struct options *options, struct error *error)
{
    options->study.parts = PART_WAITS;
    options->study.analysis.skips_replay = true;
    return present(options, fill, error);
}

const struct command waits_command = {
    .name = "waits",
    .operands = "TRACE",
    .purpose = "Show where ranks wait, what they wait for, and the critical path",
    .details = "Example:\n  poptrace waits --window auto run16\n",
    .option_sets = TAKES_FORMAT | TAKES_TABLE | TAKES_WINDOW,
    .single_operand = true,
    .run = run,
};
