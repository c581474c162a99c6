#include "analyzer/commands/command.h"
#include "analyzer/commands/console.h"
#include "analyzer/render/json.h"
#include "analyzer/render/table_text.h"

static bool print(const struct series *series, enum output_format format, struct error *error)
{
    if (format == FORMAT_JSON)
        return series_print_json(stdout, series) || FAIL(error, "cannot write the output");
    if (format == FORMAT_CSV) {
        series_print_csv(stdout, series);
        return true;
    }
    struct table table;
    bool made = table_make(&table, series);
    if (made && format == FORMAT_MARKDOWN)
        table_print_markdown(stdout, &table);
    else if (made && format == FORMAT_LATEX)
        table_print_latex(stdout, &table);
    else if (made)
        table_print_text(stdout, &table, console_has_colour());
    table_free(&table);
    return made || FAIL_MEMORY(error);
}

static enum exit_status run(const struct options *options, struct error *error)
{
    struct series series = {0};
    bool done =
        command_analyze_series(options, &series, error) && print(&series, options->format, error);
    series_free(&series);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command analyze_command = {
    .name = "analyze",
    .operands = "TRACE...",
    .purpose = "Print the POP efficiency table, a column per run",
    .details = "A TRACE is a folder, an OTF2 anchor file, a .prv, a .prv.gz or a pack.\n\n"
               "Examples:\n  poptrace analyze run4 run8 run16\n  poptrace analyze --window 10s:20s "
               "--format json run16\n",
    .option_sets = TAKES_FORMAT | TAKES_WINDOW | TAKES_ANALYSIS,
    .run = run,
};
