#include "analyzer/commands/command.h"
#include "analyzer/render/heatmap.h"

static bool draw(const struct series *series, enum picture_format format, const char *path,
                 struct error *error)
{
    struct table table;
    char *script = table_make(&table, series) ? heatmap_script(&table, format) : NULL;
    bool drawn = script ? gnuplot_draw(script, path, error) : FAIL_MEMORY(error);
    free(script);
    table_free(&table);
    return drawn;
}

static enum exit_status run(const struct options *options, struct error *error)
{
    enum picture_format format;
    if (!picture_format_of(options->output, &format)) {
        error_set(error, "%s: report writes .svg, .png or .pdf", options->output);
        return STATUS_USAGE;
    }
    struct series series = {0};
    bool done = command_analyze_series(options, &series, error) &&
                draw(&series, format, options->output, error);
    series_free(&series);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command report_command = {
    .name = "report",
    .operands = "TRACE... -o FILE",
    .purpose = "Draw the POP table as a heat map",
    .details = "FILE ends in .svg, .png or .pdf. Drawing needs gnuplot.\n\nExample:\n  poptrace "
               "report run4 run8 run16 -o heatmap.pdf\n",
    .option_sets = TAKES_WINDOW | TAKES_ANALYSIS | TAKES_OUTPUT,
    .run = run,
};
