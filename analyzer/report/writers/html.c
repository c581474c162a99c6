/* Writes a page as one HTML file that needs nothing else. If gnuplot cannot draw its plots, the
 * file says so. */
#include "analyzer/report/escape.h"
#include "analyzer/report/value.h"
#include "analyzer/report/writers/html_pictures.h"
#include "analyzer/report/writers/table_view.h"
#include "analyzer/report/writers/writers.h"

#include <math.h>
#include <stdio.h>

/* The build makes these of report.css and report.js. */
extern const unsigned char report_css[], report_js[];

struct writer {
    FILE *out;
    const struct page *page;
    bool in_section, in_details, in_plots;
};

static void put_element(FILE *out, const char *open, const char *text, const char *close)
{
    fputs(open, out);
    put_html(out, text);
    fputs(close, out);
}

static void put_number(FILE *out, const struct view_cell *cell)
{
    if (cell->is_efficiency && !isnan(cell->value))
        fprintf(out, "<td class=heat style=\"background:#%06X\">", efficiency_colour(cell->value));
    else
        fputs("<td>", out);
    put_html(out, view_text(cell));
}

/* Each factor is explained twice. report.css shows the last column on a wide screen, and the list
 * under the table on a narrow one. */
static void put_pop_table(FILE *out, const struct table_view *view)
{
    fputs("<div class=scroll><table class=pop><thead>", out);
    for (size_t row = 0; row < 2; row++) {
        fputs("<tr>", out);
        for (size_t column = 0; column < view->columns; column++)
            put_element(out, row == 0 && column ? "<th class=run>" : "<th>",
                        view_at(view, row, column).words, "");
        fputs("<th class=why>", out);
    }
    fputs("<tbody>", out);
    for (size_t row = 2; row < view->rows; row++) {
        const struct metric_definition *metric = &metric_table[view_metric(view, row)];
        fprintf(out, "\n<tr%s><th class=depth%u>%s",
                row > 2 && view_begins_group(view, row) ? " class=apart" : "",
                view_at(view, row, 0).indent, metric->label);
        for (size_t column = 1; column < view->columns; column++) {
            struct view_cell cell = view_at(view, row, column);
            put_number(out, &cell);
        }
        put_element(out, "<td class=why>", metric->explanation ? metric->explanation : "", "");
    }
    fputs("</table></div>\n<dl class=glossary>", out);
    for (size_t row = 2; row < view->rows; row++) {
        const struct metric_definition *metric = &metric_table[view_metric(view, row)];
        if (metric->explanation)
            fprintf(out, "<dt>%s<dd>%s", metric->label, metric->explanation);
    }
    fputs("</dl>\n", out);
}

static void put_table(FILE *out, const struct table_view *view)
{
    put_element(out, "<h4>", view->block->text, "</h4>\n<div class=scroll><table>");
    for (size_t row = 0; row < view->rows; row++) {
        fputs("\n<tr>", out);
        for (size_t column = 0; column < view->columns; column++) {
            struct view_cell cell = view_at(view, row, column);
            bool is_label = (view->has_header ? row : column) == 0,
                 is_long = strlen(view_text(&cell)) > 40;
            if (is_label || cell.left_aligned || is_long)
                put_element(out,
                            is_label  ? (cell.left_aligned ? "<th class=words>" : "<th>")
                            : is_long ? "<td class=\"words long\">"
                                      : "<td class=words>",
                            view_text(&cell), "");
            else
                put_number(out, &cell);
        }
    }
    fputs("</table></div>\n", out);
    if (view->hidden_rows)
        fprintf(out, "<p class=note>And %zu more, which the command's --format json lists.</p>\n",
                view->hidden_rows);
}

static void put_timeline(FILE *out, const struct page_block *block)
{
    put_element(out, "<figure class=timeline data-timeline=\"", block->picture.data, "\">");
    fputs(
        "<div class=buttons><button data-do=in>Zoom in</button><button data-do=out>Zoom "
        "out</button><button data-do=left>Earlier</button><button data-do=right>Later</button>"
        "<button data-do=detail>A few steps</button><button data-do=all>All</button></div><canvas "
        "role=img aria-label=Timeline></canvas><div class=legend></div>",
        out);
    put_element(out, "<figcaption>", block->text, "</figcaption></figure>\n");
}

static void close_groups(struct writer *writer, enum block_kind next)
{
    if (writer->in_plots && next != BLOCK_PICTURE)
        fputs("</div>\n", writer->out);
    writer->in_plots &= next == BLOCK_PICTURE;
    if (writer->in_details && (next == BLOCK_SECTION || next == BLOCK_HEADING))
        fputs("</details>\n", writer->out);
    writer->in_details &= next != BLOCK_SECTION && next != BLOCK_HEADING;
    if (writer->in_section && next == BLOCK_SECTION)
        fputs("</section>\n", writer->out);
}

/* What is about one run can be folded away. Only the largest run starts unfolded. */
static void put_heading(struct writer *writer, const struct page_block *block)
{
    writer->in_details = block->run != NO_RUN;
    if (!writer->in_details)
        put_element(writer->out, "<h3>", block->text, "</h3>\n");
    else
        put_element(writer->out,
                    block->run + 1 == writer->page->series->count ? "<details open><summary>"
                                                                  : "<details><summary>",
                    block->text, "</summary>\n");
}

static void put_block(struct writer *writer, const struct page_block *block, const char *picture)
{
    FILE *out = writer->out;
    struct table_view view;
    if (block->kind == BLOCK_SECTION) {
        fprintf(out, "<section id=%s><h2>%s</h2>\n", block->key, block->text);
        writer->in_section = true;
    } else if (block->kind == BLOCK_HEADING) {
        put_heading(writer, block);
    } else if (block->kind == BLOCK_PARAGRAPH && block->headline) {
        put_element(out, "<p class=finding><strong>", block->headline, "</strong> ");
        put_html(out, block->text);
        fprintf(out, " <a href=\"#%s\">See the evidence</a></p>\n", block->link);
    } else if (block->kind == BLOCK_PARAGRAPH) {
        put_element(out, writer->in_section ? "<p>" : "<p class=verdict>", block->text, "</p>\n");
    } else if (block->kind == BLOCK_NOTE) {
        put_element(out, "<p class=note>", block->text, "</p>\n");
    } else if (block->kind == BLOCK_TIMELINE) {
        put_timeline(out, block);
    } else if (picture) {
        put_element(out,
                    writer->in_plots ? "<figure><img alt=\""
                                     : "<div class=figures><figure><img alt=\"",
                    block->text, "\" src=\"");
        fputs(picture, out);
        put_element(out, "\"><figcaption>", block->text, "</figcaption></figure>\n");
        writer->in_plots = true;
    } else if (view_open(&view, block)) {
        (view.is_pop_table ? put_pop_table : put_table)(out, &view);
        view_close(&view);
    }
}

static void put_contents(FILE *out, const struct page *page, const struct html_pictures *pictures)
{
    fputs("<nav>", out);
    FOR_EACH (const struct page_block, block, &page->blocks)
        if (block->kind == BLOCK_SECTION)
            fprintf(out, "<a href=\"#%s\">%s</a> ", block->key, block->text);
    fputs("</nav>\n", out);
    if (*pictures->trouble.text)
        put_element(out, "<p class=note>Plots are missing: ", pictures->trouble.text, ".</p>\n");
    if (pictures->left_out)
        fprintf(out,
                "<p class=note>To keep this file small, %zu plots of the smaller runs are left "
                "out. --keep saves them all.</p>\n",
                pictures->left_out);
}

bool write_html(struct writing *writing, const struct page *page, struct error *error UNUSED)
{
    FILE *out = writing->out;
    struct writer writer = {.out = out, .page = page};
    struct html_pictures pictures;
    html_pictures_draw(&pictures, page);
    writing->trouble = pictures.trouble;
    fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport "
          "content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<link rel=icon href=\"data:,\">\n",
          out);
    put_element(out, "<title>", writing->title, "</title>\n");
    fprintf(out, "<style>\n%s</style>\n<main>\n", (const char *)report_css);
    put_element(out, "<h1>", writing->title, "</h1>\n");
    for (size_t i = 0; i < page->blocks.count; i++) {
        const struct page_block *block = &page->blocks.items[i];
        if (block->kind == BLOCK_SECTION && !writer.in_section)
            put_contents(out, page, &pictures);
        /* A table that only programs see must not end a row of pictures. */
        if (block->text)
            close_groups(&writer, block->kind);
        put_block(&writer, block, pictures.addresses.items[i]);
        free(pictures.addresses.items[i]);
    }
    close_groups(&writer, BLOCK_SECTION);
    fprintf(out,
            "<footer>Written by " PACKAGE_STRING ", after the method of the POP Centre of "
            "Excellence.</footer>\n</main>\n<script>\n%s</script>\n</html>\n",
            (const char *)report_js);
    ARRAY_FREE(&pictures.addresses);
    return true;
}
