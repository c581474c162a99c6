#include "analyzer/commands/present.h"

#include "analyzer/commands/console.h"
#include "analyzer/report/sections/pages.h"
#include "analyzer/report/writers/page_text.h"
#include "analyzer/report/writers/plot_files.h"
#include "analyzer/report/writers/table_text.h"

#include <stdio.h>

bool present_study(const struct options *options, struct study *study, struct error *error)
{
    *study = (struct study){0};
    if (!study_run(study, &options->study, options->operands, options->operand_count, error))
        return false;
    for (size_t i = 0; i < study->series.count; i++)
        console_warn_all(study->series.items[i].trace, &study->series.items[i].warnings);
    return true;
}

static bool print_table(const struct series *series, enum output_format format, struct error *error)
{
    struct table table;
    table_make(&table, series);
    if (format == FORMAT_MARKDOWN)
        table_print_markdown(stdout, &table);
    else if (format == FORMAT_LATEX)
        table_print_latex(stdout, &table);
    else
        table_print_text(stdout, &table, console_has_colour());
    table_free(&table);
    return !ferror(stdout) || FAIL(error, "cannot write the output");
}

bool present_page(const struct options *options, struct page *page, enum json_shape shape,
                  struct error *error)
{
    console_rest();
    /* A document leaves the terminal behind, so it carries the warnings. The POP table has its own.
     */
    if (shape != JSON_METRICS && options->format != FORMAT_TEXT)
        warnings_page(page);
    if (page->failed)
        return FAIL_MEMORY(error);
    if (options->plot_folder &&
        !plot_files_write(page, options->plot_folder, options->picture_format, true, error))
        return false;
    if (options->format == FORMAT_JSON)
        return page_print_json(stdout, page, shape) || FAIL(error, "cannot write the output");
    if (options->format == FORMAT_CSV && (shape != JSON_METRICS || options->table))
        return page_print_csv(stdout, page, options->table, error);
    if (options->format == FORMAT_CSV)
        series_print_csv(stdout, page->series);
    else if (shape == JSON_METRICS && !print_table(page->series, options->format, error))
        return false;
    if (options->format == FORMAT_TEXT)
        page_print_text(stdout, page);
    else if (options->format == FORMAT_MARKDOWN)
        page_print_markdown(stdout, page);
    else if (options->format == FORMAT_LATEX)
        page_print_latex(stdout, page);
    return true;
}

enum exit_status present(const struct options *options, void (*fill)(struct page *page),
                         enum json_shape shape, struct error *error)
{
    struct study study;
    bool done = present_study(options, &study, error);
    if (done) {
        struct page page;
        page_init(&page, &study.series, options->plot_folder != NULL);
        fill(&page);

        done = present_page(options, &page, shape, error);
        page_free(&page);
    }
    study_free(&study);
    return done ? STATUS_DONE : STATUS_FAILED;
}
