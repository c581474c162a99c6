/* The table of output formats, and the writer of each. A writer lays a page out and computes
 * nothing. */
#ifndef ANALYZER_REPORT_WRITERS_WRITERS_H
#define ANALYZER_REPORT_WRITERS_WRITERS_H

#include "analyzer/report/page.h"
#include "analyzer/report/writers/gnuplot.h"

#include <stdio.h>

#define HIDDEN_ROWS "and %zu more (--format json lists all)\n"

/* One writing of a page. */
struct writing {
    FILE *out;
    const struct output_format *format;
    bool has_colour;      /* text: the terminal can show it */
    const char *table;    /* CSV: the key of the table to write; NULL for the first */
    const char *title;    /* of a report: the heading */
    const char *figures;  /* of a report in Markdown: the folder for its figures */
    struct error trouble; /* of a report: set to why the file has no plots, if it has none */
};

/* The caller checks the stream for errors. */
typedef bool page_writer(struct writing *writing, const struct page *page, struct error *error);
page_writer write_text, write_json, write_csv, write_markdown, write_latex, write_html,
    write_markdown_report, write_heat_map;

enum format_use {
    FOR_PRINTING = 1,  /* --format NAME */
    FOR_REPORTS = 2,   /* report -o FILE.NAME */
    FOR_PLOTS = 4,     /* --plot-format NAME */
    FOR_TIMELINES = 8, /* timeline -o FILE.NAME */
    BY_ENDING = FOR_REPORTS | FOR_TIMELINES
};

struct output_format {
    const char *name;
    unsigned uses;
    enum audience audience; /* it gets the blocks that are meant for this */
    page_writer *write;
    enum picture_format picture; /* of one FOR_PLOTS */
    const char *alias;           /* another file ending, or NULL */
};

/* NULL if no format for that use has the name. For the ending of a file, upper case matches too. */
const struct output_format *output_format_named(const char *name, enum format_use use);

/* "text|json|..." or ".html, .svg, ... or .pdf", for help and messages. */
void output_formats_list(enum format_use use, char *text, size_t size);

bool page_write(struct writing *writing, const struct page *page, struct error *error);

/* markup.c. Without its title. */
struct table_view;
void markdown_table_put(FILE *out, const struct table_view *view);

/* markdown_report.c. Call it before writing, and if it fails give its error as `trouble`. */
bool markdown_figures_draw(const struct page *page, const char *folder, struct error *error);

/* heatmap.c. A gnuplot script, which the caller frees. `settings` are further commands to come
 * before the plot. */
char *heatmap_script(const struct page *page, enum picture_format format, const char *settings);

#endif
