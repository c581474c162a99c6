#include "analyzer/commands/present.h"
#include "analyzer/render/heatmap.h"

static bool draw(const struct series *series, enum picture_format format, const char *path,
                 struct error *error)
{
    struct table table;
    table_make(&table, series);
    char *script = heatmap_script(&table, format);
    bool drawn = script ? gnuplot_draw(script, path, error) : FAIL_MEMORY(error);
    free(script);
    table_free(&table);
    return drawn;
}

static enum exit_status run(struct options *options, struct error *error)
{
    enum picture_format format;
    if (!picture_format_of(options->output, &format)) {
        error_set(error, "%s: report writes .svg, .png or .pdf", options->output);
        return STATUS_USAGE;
    }
    struct study study;
    bool done = present_study(options, &study, error) &&
                draw(&study.series, format, options->output, error);
    study_free(&study);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command report_command = {
    .name = "report",
    .operands = "TRACE... -o FILE",
    .purpose = "Draw the POP table as a heat map",
    .details = "FILE ends in .svg, .png or .pdf. Drawing needs gnuplot.\n\nExample:\n  poptrace "
               "report run4 run8 run16 -o heatmap.pdf\n",
    .option_sets = TAKES_ANALYSIS | TAKES_FINDINGS | TAKES_OUTPUT,
    .run = run,
};
