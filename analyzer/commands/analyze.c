#include "analyzer/commands/present.h"
#include "analyzer/report/sections/pages.h"

static void fill(struct page *page)
{
    iterations_page(page);
    regions_page(page);
    roofline_page(page);
    energy_page(page);
    memory_page(page);
    scaling_page(page);
    findings_page(page);
}

static enum exit_status run(struct options *options, struct error *error)
{
    options->study.advises = !options->no_findings;
    options->study.parts = options->no_findings ? 0 : PART_FINDINGS;
    return present(options, fill, JSON_METRICS, error);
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
    .option_sets = TAKES_FORMAT | TAKES_TABLE | TAKES_PLOT | TAKES_ANALYSIS | TAKES_FINDINGS,
    .spreads = true,
    .run = run,
};
