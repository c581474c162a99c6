#include "analyzer/report/writers/page_text.h"

#include "analyzer/report/writers/escape.h"
#include "analyzer/report/writers/table_view.h"
#include "common/text.h"
#include "common/utf8.h"

#include <math.h>
#include <stdio.h>

enum { LINE_WIDTH = 100, MOST_COLUMNS = 256 };

#define HIDDEN_ROWS "and %zu more (--format json lists all)\n"

/* A paragraph that begins with a number is an item of a list, and hangs. */
static void print_wrapped(FILE *out, const char *text)
{
    size_t digits = strspn(text, "0123456789");
    int indent = digits && text_starts(text + digits, ". ") ? (int)digits + 2 : 0;
    for (size_t column = 0; *text;) {
        char word[1024];
        TEXT_PRINT(word, "%.*s", (int)strcspn(text, " "), text);
        if (column && column + 1 + utf8_width(word) > LINE_WIDTH)
            column = (size_t)fprintf(out, "\n%*s", indent, "") - 1;
        else if (column)
            column += fputc(' ', out) != EOF;
        put_plain(out, word);
        column += utf8_width(word);
        text += strlen(word);
        text += strspn(text, " ");
    }
    fputc('\n', out);
}

static void print_text_sheet(FILE *out, const struct sheet *sheet)
{
    size_t widths[MOST_COLUMNS] = {0}, columns = MINIMUM(sheet->columns, MOST_COLUMNS), total = 0;
    for (size_t column = 0; column < columns; total += widths[column++] + 2) {
        for (size_t row = 0; row < sheet->rows; row++) {
            struct sheet_cell cell = sheet_at(sheet, row, column);
            widths[column] = MAXIMUM(widths[column], utf8_width(sheet_text(&cell)));
        }
    }
    /* A long place in the source goes under its row. */
    bool folds =
        total > LINE_WIDTH + 20 && columns > 5 && sheet_at(sheet, 0, columns - 1).left_aligned;
    for (size_t row = 0; row < sheet->rows; row++) {
        for (size_t column = 0; column < columns - (folds && row == 0); column++) {
            struct sheet_cell cell = sheet_at(sheet, row, column);
            int padding = (int)(widths[column] - utf8_width(sheet_text(&cell)));
            bool last = column + 1 == columns;
            fprintf(out, "%s%*s", folds && last ? "\n         " : "  ",
                    cell.left_aligned ? 0 : padding, "");
            put_plain(out, sheet_text(&cell));
            fprintf(out, "%*s", cell.left_aligned && !last ? padding : 0, "");
        }
        fputc('\n', out);
    }
    if (sheet->hidden_rows)
        fprintf(out, "  " HIDDEN_ROWS, sheet->hidden_rows);
}

static void print_cells(FILE *out, const struct sheet *sheet, size_t row, const char *separator,
                        void (*put)(FILE *, const char *))
{
    for (size_t column = 0; column < sheet->columns; column++) {
        struct sheet_cell cell = sheet_at(sheet, row, column);
        fputs(column ? separator : "", out);
        put(out, sheet_text(&cell));
    }
}

static void print_markdown_sheet(FILE *out, const struct sheet *sheet)
{
    fputs(sheet->has_header ? "\n" : "\n| | |\n|:--|--:|\n", out);
    for (size_t row = 0; row < sheet->rows; row++) {
        fputs("| ", out);
        print_cells(out, sheet, row, " | ", put_markdown);
        fputs(" |\n", out);
        for (size_t column = 0; row == 0 && sheet->has_header && column < sheet->columns; column++)
            fprintf(out, "|%s%s", sheet_at(sheet, 0, column).left_aligned ? ":--" : "--:",
                    column + 1 == sheet->columns ? "|\n" : "");
    }
    if (sheet->hidden_rows)
        fprintf(out, "\n" HIDDEN_ROWS, sheet->hidden_rows);
}

static void print_latex_sheet(FILE *out, const struct sheet *sheet)
{
    fputs("\\par\\begin{tabular}{", out);
    for (size_t column = 0; column < sheet->columns; column++)
        fputc(sheet_at(sheet, 0, column).left_aligned ? 'l' : 'r', out);
    fputs("}\n\\hline\n", out);
    for (size_t row = 0; row < sheet->rows; row++) {
        print_cells(out, sheet, row, " & ", put_latex);
        fputs(row == 0 && sheet->has_header ? " \\\\\n\\hline\n" : " \\\\\n", out);
    }
    fputs("\\hline\n\\end{tabular}\n", out);
    if (sheet->hidden_rows)
        fprintf(out, "\\par and %zu more\n", sheet->hidden_rows);
}

struct style {
    const char *heading[2], *title[2], *paragraph[2]; /* what comes before and after each */
    void (*put)(FILE *, const char *), (*put_paragraph)(FILE *, const char *);
    void (*print_sheet)(FILE *, const struct sheet *);
};

static void print_between(FILE *out, const char *const around[2], const char *text,
                          void (*put)(FILE *, const char *))
{
    fputs(around[0], out);
    put(out, text);
    fputs(around[1], out);
}

static void print_page(FILE *out, const struct page *page, const struct style *style)
{
    for (size_t i = 0; i < page->blocks.count; i++) {
        const struct page_block *block = &page->blocks.items[i];
        struct sheet sheet;
        if (block->kind == BLOCK_HEADING) {
            print_between(out, style->heading, block->text, style->put);
        } else if (block->kind == BLOCK_PARAGRAPH) {
            print_between(out, style->paragraph, block->text, style->put_paragraph);
        } else if (sheet_open(&sheet, block)) {
            print_between(out, style->title, block->text, style->put);
            style->print_sheet(out, &sheet);
            sheet_close(&sheet);
        }
    }
}

void page_print_text(FILE *out, const struct page *page)
{
    print_page(
        out, page,
        &(struct style){
            {"\n== ", "\n"}, {"\n", "\n"}, {"\n", ""}, put_plain, print_wrapped, print_text_sheet});
}

void page_print_markdown(FILE *out, const struct page *page)
{
    print_page(out, page,
               &(struct style){{"\n### ", "\n"},
                               {"\n**", "**\n"},
                               {"\n", "\n"},
                               put_markdown,
                               put_markdown,
                               print_markdown_sheet});
}

void page_print_latex(FILE *out, const struct page *page)
{
    print_page(out, page,
               &(struct style){{"\\subsection*{", "}\n"},
                               {"\\par\\medskip\\textbf{", "}\n"},
                               {"\\par ", "\n"},
                               put_latex,
                               put_latex,
                               print_latex_sheet});
}

static void print_csv_block(FILE *out, const struct page *page, const struct page_block *block,
                            bool header)
{
    for (size_t row = header ? 0 : 1; row <= block_rows(block); row++) {
        if (row)
            put_csv(out, block->run == NO_RUN ? "" : page->series->items[block->run].trace);
        else
            fputs("trace", out);
        for (size_t i = 0; i < block->columns.count; i++) {
            const struct page_cell *cell = row ? block_cell(block, row - 1, i) : NULL;
            if (!block->columns.items[i].key)
                continue;
            fputc(',', out);
            if (!cell)
                fputs(block->columns.items[i].key, out);
            else if (cell->text)
                put_csv(out, cell->text);
            else if (isfinite(cell->number))
                fprintf(out, "%.15g", cell->number);
        }
        fputc('\n', out);
    }
}

bool page_print_csv(FILE *out, const struct page *page, const char *key, struct error *error)
{
    char keys[512] = "";
    bool printed = false;
    for (size_t i = 0; i < page->blocks.count; i++) {
        const struct page_block *block = &page->blocks.items[i];
        if (!block->key || !block->columns.count || (!*block->key && !block->text))
            continue;
        key = key ? key : block->key;
        if (strcmp(key, block->key) == 0) {
            print_csv_block(out, page, block, !printed);
            printed = true;
        } else if (*block->key && (block->run == 0 || block->run == NO_RUN)) {
            text_print(keys + strlen(keys), sizeof keys - strlen(keys), " %s", block->key);
        }
    }
    return printed || FAIL(error, "there is no table '%s'%s%s", key ? key : "",
                           *keys ? "; there are:" : "", keys);
}
