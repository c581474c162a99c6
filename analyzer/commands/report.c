/* poptrace report: the HTML report, or the POP table as a picture. */
#include "analyzer/commands/console.h"
#include "analyzer/commands/present.h"
#include "analyzer/report/writers/plot_files.h"
#include "common/staging.h"
#include "common/text.h"

static const char *keep, *title;

static const struct option_spec own_options[] = {
    {"keep", "DIR", "save each plot's data and gnuplot script there", &text_option, &keep},
    {"title", "TEXT", "the heading of an HTML report", &text_option, &title},
    {0},
};

static bool write_file(const struct page *page, const struct output_format *format,
                       const char *path, struct error *error)
{
    char folder[PATH_MAX], heading[PATH_MAX];
    struct staging staging;
    path_folder(folder, path);
    TEXT_PRINT(heading, "Parallel efficiency of %s",
               title_of(page->series, page->series->count - 1));
    if (!staging_begin(&staging, folder, error))
        return false;
    struct writing writing = {staging_open(&staging, path_name(path), error), format,
                              .title = title ? title : heading};
    bool filled = writing.out && page_write(&writing, page, error);
    bool written = writing.out && staging_close(writing.out, path_name(path), error) && filled &&
                   staging_publish(&staging, path_name(path), error);
    staging_end(&staging);
    struct names warnings = {0};
    if (written && *writing.trouble.text)
        lines_add(&warnings, "it has no plots: %s", writing.trouble.text);
    console_warn_all(path, &warnings);
    names_free(&warnings);
    return written;
}

static bool write_report(const struct series *series, const struct output_format *format,
                         const char *path, struct error *error)
{
    bool is_picture = format->uses & FOR_PLOTS;
    struct page page = page_new(series, true);
    (is_picture ? pop_table_section : report_sections)(&page);
    bool done = write_file(&page, format, path, error);
    if (done && keep) {
        /* The report draws its timelines in the browser, so gnuplot's are made only for --keep. */
        for (size_t run = 0; !is_picture && run < series->count; run++)
            timeline_pictures(&page, run);
        const struct output_format *kept =
            is_picture ? format : output_format_named("pdf", FOR_PLOTS);
        done = plot_files_write(&page, keep, kept, false, error) &&
               plot_files_keep_heat_map(&page, keep, kept, error);
    }
    page_free(&page);
    return done;
}

static enum exit_status run(struct options *options, struct error *error)
{
    const char *dot = strrchr(options->output, '.');
    const struct output_format *format = dot ? output_format_named(dot + 1, FOR_REPORTS) : NULL;
    if (!format) {
        char endings[128];
        output_formats_list(FOR_REPORTS, endings, sizeof endings);
        error_set(error, "%s: report writes %s", options->output, endings);
        return STATUS_USAGE;
    }
    if (!(format->uses & FOR_PLOTS)) {
        options->study.advises = true;
        options->study.parts = PART_TIMELINES | PART_PROFILE | PART_WAITS_IF_POSSIBLE |
                               (options->no_findings ? 0 : PART_FINDINGS);
    } else if (options->study.has_scopes) {
        error_set(error, "a heat map has one table, so --per needs .html; --phase picks one phase");
        return STATUS_USAGE;
    }
    options->study.takes_totals = true;
    struct study study = {0};
    bool done = present_study(options, &study, error) &&
                write_report(&study.series, format, options->output, error);
    study_free(&study);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command report_command = {
    .name = "report",
    .operands = "TRACE... -o FILE",
    .purpose = "Write the whole analysis as one HTML file, or the POP table as a heat map",
    .details = "FILE ends in .html for the report, or in .svg, .png or .pdf for the heat map. "
               "Plots need gnuplot.\n"
               "An earlier FILE, and earlier plots under --keep, are replaced.\n\n"
               "Examples:\n"
               "  poptrace report run4 run8 run16 --project 256 -o report.html\n"
               "  poptrace report run4 run8 run16 -o heatmap.pdf\n",
    .option_sets = TAKES_ANALYSIS | TAKES_FINDINGS | TAKES_SERIES | TAKES_OUTPUT,
    .own_options = own_options,
    .is_distributed = true,
    .run = run,
};
