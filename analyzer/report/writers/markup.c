/* Writes a page as Markdown or as LaTeX. Pictures are left out. */
#include "analyzer/report/escape.h"
#include "analyzer/report/value.h"
#include "analyzer/report/writers/table_view.h"
#include "analyzer/report/writers/writers.h"

void markdown_table_put(FILE *out, const struct table_view *view)
{
    if (!view->has_header)
        fprintf(out, "| | |\n|:--|%s|\n",
                view_at(view, 0, view->columns - 1).left_aligned ? ":--" : "--:");
    for (size_t row = 0; row < view->rows; row++) {
        for (size_t column = 0; column < view->columns; column++) {
            struct view_cell cell = view_at(view, row, column);
            fputs(row || *view_text(&cell) ? "| " : "|", out);
            for (unsigned i = 0; i < cell.indent; i++)
                fputs("&emsp;", out);
            put_markdown(out, view_text(&cell));
            fputc(' ', out);
        }
        fputs("|\n", out);
        for (size_t column = 0; row == 0 && view->has_header && column < view->columns; column++)
            fprintf(out, "|%s%s", view_at(view, 0, column).left_aligned ? ":--" : "--:",
                    column + 1 == view->columns ? "|\n" : "");
    }
}

static void print_markdown_table(FILE *out, const struct table_view *view)
{
    markdown_table_put(out, view);
    if (view->hidden_rows)
        fprintf(out, "\n" HIDDEN_ROWS, view->hidden_rows);
}

static void print_latex_table(FILE *out, const struct table_view *view)
{
    fputs(view->is_pop_table ? "% Needs \\usepackage[table]{xcolor}\n" : "", out);
    fputs("\\begin{tabular}{", out);
    for (size_t column = 0; column < view->columns; column++)
        fputc(view_at(view, 0, column).left_aligned ? 'l' : 'r', out);
    fputs("}\n\\hline\n", out);
    for (size_t row = 0; row < view->rows; row++) {
        if (view->is_pop_table ? view_begins_group(view, row) : view->has_header && row == 1)
            fputs("\\hline\n", out);
        for (size_t column = 0; column < view->columns; column++) {
            struct view_cell cell = view_at(view, row, column);
            fputs(column ? " & " : "", out);
            for (unsigned i = 0; i < cell.indent; i++)
                fputs("\\quad ", out);
            if (view->is_pop_table && cell.is_efficiency)
                fprintf(out, "\\cellcolor[HTML]{%06X}", efficiency_colour(cell.value));
            put_latex(out, view_text(&cell));
        }
        fputs(" \\\\\n", out);
    }
    fputs("\\hline\n\\end{tabular}\n", out);
    if (view->hidden_rows)
        fprintf(out, "\\par and %zu more\n", view->hidden_rows);
}

struct markup {
    const char *heading[2], *title[2], *paragraph[2]; /* what comes before and after each */
    void (*put)(FILE *, const char *);
    void (*print_table)(FILE *, const struct table_view *);
};

static void print_between(FILE *out, const struct markup *markup, const char *const around[2],
                          const struct page_block *block)
{
    fputs(around[0], out);
    if (block->headline) {
        markup->put(out, block->headline);
        fputs(". ", out);
    }
    markup->put(out, block->text);
    fputs(around[1], out);
}

static void print_page(FILE *out, const struct page *page, const struct markup *markup)
{
    FOR_EACH (const struct page_block, block, &page->blocks) {
        struct table_view view;
        if (block->kind == BLOCK_HEADING) {
            print_between(out, markup, markup->heading, block);
        } else if (block->kind == BLOCK_PARAGRAPH || block->kind == BLOCK_NOTE) {
            print_between(out, markup, markup->paragraph, block);
        } else if (view_open(&view, block)) {
            if (*block->text)
                print_between(out, markup, markup->title, block);
            markup->print_table(out, &view);
            view_close(&view);
        }
    }
}

bool write_markdown(struct writing *writing, const struct page *page, struct error *error UNUSED)
{
    static const struct markup markdown = {
        {"\n### ", "\n"}, {"\n**", "**\n\n"}, {"\n", "\n"}, put_markdown, print_markdown_table};
    print_page(writing->out, page, &markdown);
    return true;
}

bool write_latex(struct writing *writing, const struct page *page, struct error *error UNUSED)
{
    static const struct markup latex = {{"\\subsection*{", "}\n"},
                                        {"\\par\\medskip\\textbf{", "}\n\\par"},
                                        {"\\par ", "\n"},
                                        put_latex,
                                        print_latex_table};
    print_page(writing->out, page, &latex);
    return true;
}
