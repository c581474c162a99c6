/* poptrace report: the report in HTML or Markdown, or the POP table as a picture. */
#include "analyzer/commands/notes_file.h"
#include "analyzer/commands/present.h"
#include "analyzer/report/sections/assessment.h"
#include "analyzer/report/sections/timeline.h"
#include "analyzer/report/writers/plot_files.h"
#include "common/files.h"
#include "common/text.h"

static const char *keep, *title, *notes_path;

static const struct option_spec own_options[] = {
    {"keep", "DIR", "save each plot's data and gnuplot script there", &text_option, &keep},
    {"title", "TEXT", "the heading of the report", &text_option, &title},
    {"notes", "FILE", "your own text to add, in Markdown", &text_option, &notes_path},
    {0},
};

static struct page fill_page(const struct series *series, const struct output_format *format,
                             bool is_interactive, const char *notes)
{
    struct page page = page_new(series, true);
    page.is_report = true;
    page.is_interactive = is_interactive;
    if (format->uses & FOR_PLOTS)
        pop_table_section(&page);
    else
        report_sections(&page, notes);
    return page;
}

/* What the browser draws is kept as gnuplot would draw it. */
static bool keep_plots(const struct series *series, const struct output_format *format,
                       struct error *error)
{
    bool is_picture = format->uses & FOR_PLOTS;
    struct page page = fill_page(series, format, false, "");
    for (size_t run = 0; !is_picture && run < series->count; run++)
        timeline_pictures(&page, run);
    const struct output_format *kept = is_picture ? format : output_format_named("pdf", FOR_PLOTS);
    bool done = plot_files_write(&page, keep, kept, false, error) &&
                plot_files_keep_heat_map(&page, keep, kept, error);
    page_free(&page);
    return done;
}

static bool write_report(const struct series *series, const struct output_format *format,
                         const char *path, const char *notes, struct error *error)
{
    struct page page = fill_page(series, format, format->write == write_html, notes);
    struct writing writing = {
        .format = format,
        .title = title
                     ? title
                     : page_format(&page, "Performance assessment of %s", application_name(&page)),
        .figures = page_format(&page, "%.*s-figures", (int)(strrchr(path, '.') - path), path)};
    if (format->write == write_markdown_report)
        markdown_figures_draw(&page, writing.figures, &writing.trouble);
    bool done = present_file(writing, &page, path, error);
    page_free(&page);
    return done && (!keep || keep_plots(series, format, error));
}

static bool ask_for_parts(struct options *options, const struct output_format *format,
                          struct error *error)
{
    struct study_request *study = &options->study;
    study->takes_totals = true;
    if (format->uses & FOR_PLOTS)
        return (!study->has_scopes ||
                FAIL(error,
                     "a heat map has one table, so --per needs .html; --phase picks one phase")) &&
               (!notes_path ||
                FAIL(error, "a heat map has no text, so --notes needs .html or .md"));
    if (notes_path && path_is_same(notes_path, options->output))
        return FAIL(error,
                    "%s has the notes, and the report would replace them; give -o another name",
                    options->output);
    study->advises = study->maps_ranks = true;
    study->parts = PART_TIMELINES | PART_PROFILE | PART_WAITS_IF_POSSIBLE |
                   (options->no_findings ? 0 : PART_FINDINGS);
    study->timeline = (struct timeline_request){
        .most_ranks = 1024, .most_events = 400000, .most_sums = 100000, .matches = true};
    return true;
}

static enum exit_status run(struct options *options, struct error *error)
{
    const struct output_format *format =
        present_format_of(options->output, FOR_REPORTS, "report", error);
    if (!format || !ask_for_parts(options, format, error))
        return STATUS_USAGE;
    char *notes = notes_path ? notes_file_read(notes_path, error) : allocate(1, 1);
    struct study study = {0};
    bool done = notes && present_study(options, &study, error) &&
                write_report(&study.series, format, options->output, notes, error);
    study_free(&study);
    free(notes);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command report_command = {
    .name = "report",
    .operands = "TRACE... -o FILE",
    .purpose = "Write the whole analysis as a report to hand on, or the POP table as a heat map",
    .details =
        "FILE ends in .html for the report, in .md for one to edit, with its figures in a folder\n"
        "beside it, or in .svg, .png or .pdf for the heat map. Plots need gnuplot.\n"
        "An earlier FILE, and earlier plots, are replaced.\n\n"
        "Examples:\n"
        "  poptrace report run4 run8 run16 --project 256 -o report.html\n"
        "  poptrace report run4 run8 run16 --notes notes.md -o report.md\n"
        "  poptrace report run4 run8 run16 -o heatmap.pdf\n",
    .option_sets = TAKES_ANALYSIS | TAKES_FINDINGS | TAKES_SERIES | TAKES_OUTPUT,
    .own_options = own_options,
    .is_distributed = true,
    .run = run,
};
