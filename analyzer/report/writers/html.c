#include "analyzer/report/writers/html.h"

#include "analyzer/report/writers/escape.h"
#include "analyzer/report/writers/explanations.h"
#include "analyzer/report/writers/html_pictures.h"
#include "analyzer/report/writers/table.h"
#include "analyzer/report/writers/table_view.h"
#include "analyzer/results/titles.h"

#include <math.h>
#include <stdio.h>

/* The build makes these of report.css and report.js. */
extern const unsigned char report_css[], report_js[];

struct writer {
    FILE *out;
    const struct page *page;
    bool in_section, in_details, in_metrics;
};

static void put_element(FILE *out, const char *open, const char *text, const char *close)
{
    fputs(open, out);
    put_html(out, text);
    fputs(close, out);
}

static void put_number(FILE *out, const char *text, double efficiency)
{
    if (isnan(efficiency))
        fputs("<td>", out);
    else
        fprintf(out, "<td class=heat style=\"background:#%06X\">", table_colour(efficiency));
    put_html(out, text);
}

static void put_heat_row(FILE *out, const struct table *table, size_t index)
{
    const struct table_row *row = &table->rows[index];
    fprintf(out, "\n<tr%s><th class=depth%u>%s", index == table->factor_count ? " class=apart" : "",
            row->depth, metric_table[row->metric].label);
    for (size_t i = 0; i < table->series->count; i++)
        put_number(out, table_cell_text(&table->series->items[i], row->metric).text,
                   index < table->factor_count ? table->series->items[i].values[row->metric] : NAN);
    put_element(out, "<td class=why>",
                explanation_of(row->metric) ? explanation_of(row->metric) : "", "");
}

static void put_heat_map(FILE *out, const struct series *series)
{
    struct table table;
    table_make(&table, series);
    fputs("<div class=scroll><table class=pop><thead><tr><th>", out);
    for (size_t i = 0; i < table.series->count; i++)
        put_element(out, "<th class=run>", title_of(table.series, i), "");
    fprintf(out, "<th class=why><tr><th>%s", table_size_label(&table));
    for (size_t i = 0; i < table.series->count; i++)
        put_element(out, "<th>", table_size_text(&table.series->items[i]).text, "");
    fputs("<th class=why><tbody>", out);
    for (size_t i = 0; i < table.row_count; i++)
        put_heat_row(out, &table, i);
    fputs("</table></div>\n<dl class=glossary>", out);
    for (size_t i = 0; i < table.factor_count; i++)
        fprintf(out, "<dt>%s<dd>%s", metric_table[table.rows[i].metric].label,
                explanation_of(table.rows[i].metric));
    fputs("</dl>\n", out);
    for (size_t i = 0; i < table.notes.count; i++)
        put_element(out, "<p class=note>", names_text(&table.notes, i), "</p>\n");
    table_free(&table);
}

static void put_sheet(FILE *out, const struct sheet *sheet)
{
    put_element(out, "<h4>", sheet->block->text, "</h4>\n<div class=scroll><table>");
    for (size_t row = 0; row < sheet->rows; row++) {
        fputs("\n<tr>", out);
        for (size_t column = 0; column < sheet->columns; column++) {
            struct sheet_cell cell = sheet_at(sheet, row, column);
            bool is_label = (sheet->has_header ? row : column) == 0,
                 is_long = strlen(sheet_text(&cell)) > 40;
            if (is_label || cell.left_aligned || is_long)
                put_element(out,
                            is_label  ? (cell.left_aligned ? "<th class=words>" : "<th>")
                            : is_long ? "<td class=\"words long\">"
                                      : "<td class=words>",
                            sheet_text(&cell), "");
            else
                put_number(out, sheet_text(&cell), cell.efficiency);
        }
    }
    fputs("</table></div>\n", out);
    if (sheet->hidden_rows)
        fprintf(out, "<p class=note>And %zu more, which the command's --format json lists.</p>\n",
                sheet->hidden_rows);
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
    if (writer->in_metrics && next != BLOCK_PICTURE)
        fputs("</div>\n", writer->out);
    writer->in_metrics &= next == BLOCK_PICTURE;
    if (writer->in_details && (next == BLOCK_SECTION || next == BLOCK_HEADING))
        fputs("</details>\n", writer->out);
    writer->in_details &= next != BLOCK_SECTION && next != BLOCK_HEADING;
    if (writer->in_section && next == BLOCK_SECTION)
        fputs("</section>\n", writer->out);
}

/* Of the parts about single runs, that of the largest is open. */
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
    struct sheet sheet;
    if (block->kind == BLOCK_SECTION) {
        fprintf(out, "<section id=%s><h2>%s</h2>\n", block->key, block->text);
        writer->in_section = true;
    } else if (block->kind == BLOCK_HEADING) {
        put_heading(writer, block);
    } else if (block->kind == BLOCK_PARAGRAPH && block->lead) {
        put_element(out, "<p class=finding><strong>", block->lead, "</strong> ");
        put_html(out, block->text);
        fprintf(out, " <a href=\"#%s\">See the evidence</a></p>\n", block->link);
    } else if (block->kind == BLOCK_PARAGRAPH) {
        put_element(out, writer->in_section ? "<p>" : "<p class=verdict>", block->text, "</p>\n");
    } else if (block->kind == BLOCK_HEAT_MAP) {
        put_heat_map(out, writer->page->series);
    } else if (block->kind == BLOCK_TIMELINE) {
        put_timeline(out, block);
    } else if (picture) {
        put_element(out,
                    writer->in_metrics ? "<figure><img alt=\""
                                       : "<div class=figures><figure><img alt=\"",
                    block->text, "\" src=\"");
        fputs(picture, out);
        put_element(out, "\"><figcaption>", block->text, "</figcaption></figure>\n");
        writer->in_metrics = true;
    } else if (sheet_open(&sheet, block)) {
        put_sheet(out, &sheet);
        sheet_close(&sheet);
    }
}

static void put_contents(FILE *out, const struct page *page, const struct html_pictures *pictures)
{
    fputs("<nav>", out);
    for (const struct page_block *block = page->blocks.items; block < ARRAY_END(&page->blocks);
         block++)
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

void page_print_html(FILE *out, const struct page *page, const char *title, struct error *trouble)
{
    struct writer writer = {.out = out, .page = page};
    struct html_pictures pictures;
    html_pictures_draw(&pictures, page);
    *trouble = pictures.trouble;
    fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport "
          "content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<link rel=icon href=\"data:,\">\n",
          out);
    put_element(out, "<title>", title, "</title>\n");
    fprintf(out, "<style>\n%s</style>\n<main>\n", (const char *)report_css);
    put_element(out, "<h1>", title, "</h1>\n");
    for (size_t i = 0; i < page->blocks.count; i++) {
        const struct page_block *block = &page->blocks.items[i];
        if (block->kind == BLOCK_SECTION && !writer.in_section)
            put_contents(out, page, &pictures);
        /* A table that only programs see does not part two pictures. */
        if (block->text || block->kind == BLOCK_HEAT_MAP)
            close_groups(&writer, block->kind);
        put_block(&writer, block,
                  i < pictures.addresses.count ? pictures.addresses.items[i] : NULL);
    }
    close_groups(&writer, BLOCK_SECTION);
    fprintf(out,
            "<footer>Written by " PACKAGE_STRING ", after the method of the POP Centre of "
            "Excellence.</footer>\n</main>\n<script>\n%s</script>\n</html>\n",
            (const char *)report_js);
    html_pictures_free(&pictures);
}
