/* poptrace analyze: the POP table and the findings. */
#include "analyzer/commands/present.h"

static void fill(struct page *page)
{
    runs_section(page, RUNS_ALL_METRICS);
    pop_table_section(page);
    warnings_section(page);
    scopes_section(page);
    iterations_section(page);
    regions_section(page);
    roofline_section(page);
    energy_section(page);
    memory_section(page);
    scaling_section(page);
    findings_section(page);
}

static enum exit_status run(struct options *options, struct error *error)
{
    options->study.takes_totals = true;
    options->study.advises = !options->no_findings;
    options->study.parts = options->no_findings ? 0 : PART_FINDINGS;
    return present(options, fill, error);
}

const struct command analyze_command = {
    .name = "analyze",
    .operands = "TRACE...",
    .purpose =
        "Print the POP efficiency table, a column per run, and the fixes that would pay most",
    .details =
        "A TRACE is a folder, an OTF2 anchor file, a .prv, a .prv.gz or a pack. Under mpirun or\n"
        "srun the processes share the work.\n\n"
        "Examples:\n"
        "  poptrace analyze run4 run8 run16\n"
        "  poptrace analyze --window auto --format json run16\n",
    .option_sets =
        TAKES_FORMAT | TAKES_TABLE | TAKES_PLOT | TAKES_ANALYSIS | TAKES_FINDINGS | TAKES_SERIES,
    .is_distributed = true,
    .run = run,
};
