#include "analyzer/report/writers/html_tables.h"

#include "analyzer/report/escape.h"
#include "analyzer/report/value.h"
#include "analyzer/report/writers/table_view.h"

enum {
    BUDGET_BYTES = 1100000,
    MOST_RANK_ROWS = 2048,
    MOST_OTHER_ROWS = 200,
    LONG_TEXT = 24,
    WIDEST_POP_TABLE = 7
};

static bool is_by_rank(const struct page_block *block)
{
    return block->columns.count && block->columns.items[0].key &&
           strcmp(block->columns.items[0].key, "rank") == 0;
}

static size_t row_bytes(const struct page_block *block, size_t row)
{
    size_t bytes = strlen("\n<tr hidden>");
    for (size_t column = 0; column < block->columns.count; column++) {
        const char *text = block_cell(block, row, column)->text;
        bytes += !block->columns.items[column].label ? 0 : text ? strlen(text) + 24 : 12;
    }
    return bytes;
}

static size_t shown_bytes(const struct page_block *block)
{
    enum { FRAME_BYTES = 200, HEADER_BYTES = 60 };
    size_t rows = block->text ? MINIMUM(block_rows(block), block->shown_rows) : 0,
           bytes = rows ? FRAME_BYTES + HEADER_BYTES * block->columns.count : 0;
    for (size_t row = 0; row < rows; row++)
        bytes += row_bytes(block, row);
    return bytes;
}

/* Allots the rows that are seen at first, and gives their bytes. Smaller runs get theirs as long as
 * half of the budget is left. */
static size_t allot_shown_rows(const struct page *page, size_t *rows)
{
    size_t bytes = 0, runs = page->series->count;
    for (size_t run = runs + 1; run-- > 0 && (run + 1 >= runs || bytes < BUDGET_BYTES / 2);) {
        for (size_t i = 0; i < page->blocks.count; i++) {
            const struct page_block *block = &page->blocks.items[i];
            if (MINIMUM(block->run, runs) == run) {
                rows[i] = block->shown_rows;
                bytes += shown_bytes(block);
            }
        }
    }
    return bytes;
}

/* Of the rows that unfold, those of ranks come first, and within each kind the runs from the
 * largest down. */
size_t *html_tables_allot(const struct page *page)
{
    size_t *rows = allocate(page->blocks.count, sizeof *rows), bytes = allot_shown_rows(page, rows),
           runs = page->series->count;
    for (size_t turn = 0; turn < 2 * (runs + 1); turn++) {
        for (size_t i = 0; i < page->blocks.count; i++) {
            const struct page_block *block = &page->blocks.items[i];
            if (is_by_rank(block) != (turn <= runs) ||
                MINIMUM(block->run, runs) != runs - turn % (runs + 1))
                continue;
            size_t most = MINIMUM(block_rows(block), is_by_rank(block) ? (size_t)MOST_RANK_ROWS
                                                                       : (size_t)MOST_OTHER_ROWS);
            while (block->text && rows[i] && rows[i] < most && bytes < BUDGET_BYTES)
                bytes += row_bytes(block, rows[i]++);
        }
    }
    return rows;
}

static void put_number(FILE *out, const struct view_cell *cell)
{
    if (cell->is_efficiency && !isnan(cell->value))
        fprintf(out, "<td class=heat style=\"background:#%06X\">", efficiency_colour(cell->value));
    else
        fputs("<td>", out);
    put_html(out, view_text(cell));
}

static void put_term(FILE *out, const struct term_links *links, const char *label)
{
    const struct page_block *term = term_of_label(links, label);
    if (term)
        fprintf(out, "<a class=term href=\"#%s\">", term->key);
    put_element(out, "", label, term ? "</a>" : "");
}

/* A run's name may wrap after its separators, and wherever it goes on for long without one. */
static void put_breakable(FILE *out, const char *name)
{
    enum { LONGEST_PART = 12 };
    while (*name) {
        size_t length = strcspn(name, "_-/.");
        length = MINIMUM(length + (name[length] != '\0'), (size_t)LONGEST_PART);
        while ((name[length] & 0xC0) == 0x80)
            length++;
        put_html_part(out, name, name + length);
        name += length;
        fputs(*name ? "<wbr>" : "", out);
    }
}

/* Where there is room, a last column explains each factor. */
static void put_pop_table(FILE *out, const struct table_view *view, const struct term_links *links)
{
    bool explains = view->columns <= WIDEST_POP_TABLE;
    fputs("<div class=\"scroll to-end\"><table class=pop><thead>", out);
    for (size_t row = 0; row < 2; row++) {
        fputs("<tr>", out);
        for (size_t column = 0; column < view->columns; column++) {
            fputs(row == 0 && column ? "<th class=run>" : "<th>", out);
            put_breakable(out, view_at(view, row, column).words);
        }
        fputs(explains ? "<th class=why>" : "", out);
    }
    fputs("<tbody>", out);
    for (size_t row = 2; row < view->rows; row++) {
        const char *explanation = metric_table[view_metric(view, row)].explanation;
        fprintf(out, "\n<tr%s><th class=depth%u>",
                row > 2 && view_begins_group(view, row) ? " class=apart" : "",
                view_at(view, row, 0).indent);
        put_term(out, links, view_at(view, row, 0).words);
        for (size_t column = 1; column < view->columns; column++) {
            struct view_cell cell = view_at(view, row, column);
            put_number(out, &cell);
        }
        if (explains)
            put_element(out, "<td class=why>", explanation ? explanation : "", "");
    }
    fputs("</table></div>\n", out);
}

/* A column may have the name of a factor, and yet be about something else than the whole run. */
static bool is_factor(const struct page_block *term)
{
    return metric_is_factor(metric_with_key(term->key + strlen(TERM_PREFIX)));
}

static void put_header(FILE *out, const struct table_view *view, const struct term_links *links)
{
    fputs("<thead><tr>", out);
    for (size_t column = 0; column < view->columns; column++) {
        struct view_cell cell = view_at(view, 0, column);
        const struct page_block *term = term_of_label(links, cell.words);
        put_element(out, cell.left_aligned ? "<th class=words><span>" : "<th><span>", cell.words,
                    "</span>");
        if (term && column && !is_factor(term))
            fprintf(out, "<a class=\"term ask\" href=\"#%s\">?</a>", term->key);
    }
}

static void put_row(FILE *out, const struct table_view *view, size_t row,
                    const struct term_links *links)
{
    for (size_t column = 0; column < view->columns; column++) {
        struct view_cell cell = view_at(view, row, column);
        const char *text = view_text(&cell);
        if (column && !cell.left_aligned) {
            put_number(out, &cell);
            continue;
        }
        fprintf(out, "<t%c%s>", column ? 'd' : 'h',
                !cell.left_aligned         ? ""
                : strlen(text) > LONG_TEXT ? " class=long><div"
                                           : " class=words");
        if (view->block->kind == BLOCK_RECORD)
            put_term(out, links, text);
        else
            put_html(out, text);
    }
}

static void put_table(FILE *out, struct table_view *view, size_t unfolded_rows,
                      struct term_links *links)
{
    const struct page_block *block = view->block;
    view_put_names_first(view);
    if (*block->text) {
        fputs("<h4>", out);
        put_with_links(out, links, block->text);
        fputs("</h4>\n", out);
    }
    fprintf(out, "<div class=\"scroll%s\"><table%s>", block->has_run_columns ? " to-end" : "",
            !view->has_header    ? " class=plain"
            : block->keeps_order ? ""
                                 : " class=sorts");
    if (view->has_header)
        put_header(out, view, links);
    fputs("<tbody>", out);
    for (size_t row = view->has_header; row < view->rows; row++) {
        fputs(block->has_total && row + 1 == view->rows ? "\n<tfoot><tr>"
              : row - view->has_header < unfolded_rows  ? "\n<tr>"
                                                        : "\n<tr hidden>",
              out);
        put_row(out, view, row, links);
    }
    fputs("</table></div>\n", out);
    if (view->hidden_rows)
        fprintf(out, "<p class=note>%zu further rows are left out, to keep this file small.</p>\n",
                view->hidden_rows);
}

void html_table_put(FILE *out, const struct page_block *block, size_t rows,
                    struct term_links *links)
{
    struct page_block longer = *block;
    struct table_view view;
    longer.shown_rows = rows;
    if (!rows && shown_bytes(block))
        fputs("<p class=note>A table is left out, to keep this file small.</p>\n", out);
    if (!view_open(&view, &longer))
        return;
    if (view.is_pop_table)
        put_pop_table(out, &view, links);
    else
        put_table(out, &view, block->shown_rows, links);
    view_close(&view);
}
