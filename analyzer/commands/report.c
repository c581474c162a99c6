#include "analyzer/commands/console.h"
#include "analyzer/commands/present.h"
#include "analyzer/report/sections/pages.h"
#include "analyzer/report/writers/heatmap.h"
#include "analyzer/report/writers/html.h"
#include "analyzer/report/writers/plot_files.h"
#include "analyzer/results/titles.h"
#include "common/staging.h"
#include "common/text.h"

#include <stdio.h>

static const char *keep, *title;

static const struct option_spec own_options[] = {
    {"keep", "DIR", "save each figure's data and gnuplot script there", &text_option, &keep},
    {"title", "TEXT", "the heading of an HTML report", &text_option, &title},
    {0},
};

static bool write_html(const struct page *page, const char *path, struct error *error)
{
    char folder[PATH_MAX], heading[PATH_MAX];
    struct staging staging;
    struct error trouble = {""};
    path_folder(folder, path);
    TEXT_PRINT(heading, "Parallel efficiency of %s",
               title_of(page->series, page->series->count - 1));
    if (!staging_begin(&staging, folder, error))
        return false;
    FILE *out = staging_open(&staging, path_name(path), error);
    if (out)
        page_print_html(out, page, title ? title : heading, &trouble);
    bool written = out && staging_close(out, path_name(path), error) &&
                   staging_publish(&staging, path_name(path), error);
    staging_end(&staging);
    struct names warnings = {0};
    if (written && *trouble.text)
        lines_add(&warnings, "it has no plots: %s", trouble.text);
    console_warn_all(path, &warnings);
    names_free(&warnings);
    return written;
}

static bool report_all(const struct options *options, const struct series *series,
                       struct error *error)
{
    struct page page;
    page_init(&page, series, true);
    page.is_report = true;
    report_page(&page);
    bool done = page.failed ? FAIL_MEMORY(error) : write_html(&page, options->output, error);
    for (size_t run = 0; done && keep && run < series->count; run++)
        timeline_pictures(&page, run);
    done = done && (!keep || plot_files_write(&page, keep, PICTURE_PDF, false, error));
    page_free(&page);
    return done;
}

/* `path` may be NULL, to keep the script alone. */
static bool draw_heat_map(const struct series *series, enum picture_format format, const char *path,
                          struct error *error)
{
    struct table table;
    table_make(&table, series);
    char *script = heatmap_script(&table, format);
    bool drawn = script
                     ? (!path || gnuplot_draw(script, path, error)) &&
                           (!keep || plot_files_keep_script(keep, "heatmap", format, script, error))
                     : FAIL_MEMORY(error);
    free(script);
    table_free(&table);
    return drawn;
}

static enum exit_status run(struct options *options, struct error *error)
{
    enum picture_format format = PICTURE_PDF;
    bool is_html = text_ends(options->output, ".html") || text_ends(options->output, ".htm");
    if (!is_html && !picture_format_of(options->output, &format)) {
        error_set(error, "%s: report writes .html, .svg, .png or .pdf", options->output);
        return STATUS_USAGE;
    }
    struct study study;
    options->study.advises = is_html;
    options->study.parts = is_html ? PART_TIMELINES | PART_PROFILE | PART_WAITS_IF_POSSIBLE |
                                         (options->no_findings ? 0 : PART_FINDINGS)
                                   : 0;
    bool done = present_study(options, &study, error) &&
                (!is_html || report_all(options, &study.series, error)) &&
                draw_heat_map(&study.series, format, is_html ? NULL : options->output, error);
    study_free(&study);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command report_command = {
    .name = "report",
    .operands = "TRACE... -o FILE",
    .purpose = "Write the whole analysis as one HTML file, or the POP table as a heat map",
    .details = "FILE ends in .html for the report, or in .svg, .png or .pdf for the heat map. "
               "Plots need gnuplot.\n"
               "An earlier FILE, and earlier figures under --keep, are replaced.\n\n"
               "Examples:\n"
               "  poptrace report run4 run8 run16 --project 256 -o report.html\n"
               "  poptrace report run4 run8 run16 -o heatmap.pdf\n",
    .option_sets = TAKES_ANALYSIS | TAKES_FINDINGS | TAKES_OUTPUT,
    .own_options = own_options,
    .spreads = true,
    .run = run,
};
