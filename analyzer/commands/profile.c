/* poptrace profile: where the time goes. */
#include "analyzer/commands/present.h"

static void fill(struct page *page)
{
    runs_section(page, RUNS_DESCRIBED);
    profile_section(page);
    warnings_section(page);
}

static enum exit_status run(struct options *options, struct error *error)
{
    options->study.takes_totals = true;
    options->study.parts = PART_PROFILE;
    options->study.analysis.skips_replay = true;
    return present(options, fill, error);
}

const struct command profile_command = {
    .name = "profile",
    .operands = "TRACE...",
    .purpose = "Show time by function, MPI call, call path, rank, message size, region and kernel",
    .details = "Examples:\n"
               "  poptrace profile run4 run16 --plot plots\n"
               "  poptrace profile --format csv --table matrix run16\n",
    .option_sets = TAKES_FORMAT | TAKES_TABLE | TAKES_PLOT | TAKES_WINDOW | TAKES_REGION,
    .run = run,
};
