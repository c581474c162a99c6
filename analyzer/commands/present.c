#include "analyzer/commands/present.h"

#include "analyzer/commands/console.h"
#include "analyzer/commands/output.h"
#include "analyzer/report/writers/plot_files.h"
#include "formats/model/totals.h"

bool present_study(const struct options *options, struct study *study, struct error *error)
{
    if (!study_run(study, &options->study, options->operands, options->operand_count, error))
        return false;
    for (size_t i = 0; i < study->series.count; i++)
        console_warn_all(study->series.items[i].trace, &study->series.items[i].warnings);
    return true;
}

bool present_page(const struct options *options, const struct page *page, struct error *error)
{
    console_hide_progress();
    struct writing writing = {stdout, options->format, console_has_colour(), options->table};
    return (!options->plot_folder ||
            plot_files_write(page, options->plot_folder, options->plot_format, true, error)) &&
           page_write(&writing, page, error);
}

static void warn_of_missing_plots(const struct page *page)
{
    FOR_EACH (const struct page_block, block, &page->blocks)
        if (block->kind == BLOCK_PICTURE)
            return;
    struct names warning = {0};
    lines_add(&warning, "--plot has nothing to draw, as " ONLY_TOTALS);
    FOR_EACH (const struct run, run, page->series)
        if (run->only_totals)
            console_warn_all(run->trace, &warning);
    names_free(&warning);
}

enum exit_status present(const struct options *options, void (*fill)(struct page *page),
                         struct error *error)
{
    struct study study = {0};
    bool done = present_study(options, &study, error);
    if (done) {
        struct page page = page_new(&study.series, options->plot_folder != NULL);
        fill(&page);
        if (options->plot_folder)
            warn_of_missing_plots(&page);
        done = present_page(options, &page, error);
        page_free(&page);
    }
    study_free(&study);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct output_format *present_format_of(const char *path, enum format_use use,
                                              const char *command, struct error *error)
{
    const char *dot = strrchr(path, '.');
    const struct output_format *format = dot ? output_format_named(dot + 1, use) : NULL;
    char endings[128];
    output_formats_list(use, endings, sizeof endings);
    if (!format)
        error_set(error, "%s: %s writes %s", path, command, endings);
    return format;
}

struct filling {
    struct writing writing;
    const struct page *page;
};

static bool fill_file(FILE *out, void *context, struct error *error)
{
    struct filling *filling = context;
    filling->writing.out = out;
    return page_write(&filling->writing, filling->page, error);
}

bool present_file(struct writing writing, const struct page *page, const char *path,
                  struct error *error)
{
    struct filling filling = {writing, page};
    struct names warnings = {0};
    bool written = output_fill(path, fill_file, &filling, error);
    if (written && *filling.writing.trouble.text)
        lines_add(&warnings, "it has no plots: %s", filling.writing.trouble.text);
    console_warn_all(path, &warnings);
    names_free(&warnings);
    return written;
}
