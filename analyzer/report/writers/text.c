/* Writes a page for the terminal. Pictures are left out. */
#include "common/text.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/value.h"
#include "analyzer/report/writers/table_view.h"
#include "analyzer/report/writers/writers.h"
#include "common/utf8.h"

enum { LINE_WIDTH = 100 };

/* A paragraph that begins with a number is an item of a list, and its later lines are indented. */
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

/* The nearest in the 6 x 6 x 6 cube that every colour terminal has. */
static unsigned terminal_colour(unsigned colour)
{
    unsigned index = 0;
    for (int shift = 16; shift >= 0; shift -= 8) {
        unsigned level = colour >> shift & 0xFF;
        index = 6 * index + (level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40);
    }
    return 16 + index;
}

static size_t cell_width(const struct view_cell *cell)
{
    return 2 * (size_t)cell->indent + utf8_width(view_text(cell));
}

/* `gap` is the number of spaces before it. Gives that for the next cell. */
static int print_cell(FILE *out, const struct view_cell *cell, int gap, size_t width,
                      bool is_painted)
{
    int padding = (int)(width - cell_width(cell));
    /* The paint reaches one space beyond the column on each side. */
    if (is_painted)
        fprintf(out, "%*s\033[38;5;16;48;5;%um", gap - 1, "",
                terminal_colour(efficiency_colour(cell->value)));
    fprintf(out, "%*s",
            (is_painted ? 1 : gap) + (cell->left_aligned ? 2 * (int)cell->indent : padding), "");
    put_plain(out, view_text(cell));
    fputs(is_painted ? " \033[0m" : "", out);
    return is_painted ? 1 : 2 + (cell->left_aligned ? padding : 0);
}

static void print_table(const struct writing *writing, const struct table_view *view)
{
    FILE *out = writing->out;
    const struct page_block *block = view->block;
    size_t *widths = allocate(view->columns, sizeof *widths), total = 0;
    for (size_t column = 0; column < view->columns; total += widths[column++] + 2) {
        widths[column] = block->kind == BLOCK_TABLE
                             ? block->columns.items[view->shown.items[column]].least_width
                             : 0;
        for (size_t row = 0; row < view->rows; row++) {
            struct view_cell cell = view_at(view, row, column);
            widths[column] = MAXIMUM(widths[column], cell_width(&cell));
        }
    }
    /* In a table that is too wide, a last column of text goes on a line under its row. */
    bool folds = total > LINE_WIDTH + 20 && view->columns > 5 &&
                 view_at(view, 0, view->columns - 1).left_aligned;
    for (size_t row = 0; row < view->rows; row++) {
        fputs(view_begins_group(view, row) ? "\n" : "", out);
        int gap = *block->text ? 2 : 0;
        for (size_t column = 0; column < view->columns - (folds && row == 0); column++) {
            struct view_cell cell = view_at(view, row, column);
            if (folds && column + 1 == view->columns) {
                fputc('\n', out);
                gap = 9;
            }
            bool is_painted = writing->has_colour && view->is_pop_table && cell.is_efficiency &&
                              !isnan(cell.value);
            gap = print_cell(out, &cell, gap, widths[column], is_painted);
        }
        fputc('\n', out);
    }
    if (view->hidden_rows)
        fprintf(out, "  " HIDDEN_ROWS, view->hidden_rows);
    free(widths);
}

static void print_line(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    put_plain(out, text);
    fputc('\n', out);
}

bool write_text(struct writing *writing, const struct page *page, struct error *error UNUSED)
{
    FILE *out = writing->out;
    FOR_EACH (const struct page_block, block, &page->blocks) {
        struct table_view view;
        if (block->kind == BLOCK_HEADING) {
            print_line(out, "\n== ", block->text);
        } else if (block->kind == BLOCK_NOTE) {
            print_line(out, block[-1].kind == BLOCK_NOTE ? "" : "\n", block->text);
        } else if (block->kind == BLOCK_PARAGRAPH) {
            char *text = text_format("%s%s%s", block->headline ? block->headline : "",
                                     block->headline ? ". " : "", block->text);
            fputc('\n', out);
            print_wrapped(out, text);
            free(text);
        } else if (view_open(&view, block)) {
            if (*block->text)
                print_line(out, "\n", block->text);
            print_table(writing, &view);
            view_close(&view);
        }
    }
    return true;
}
