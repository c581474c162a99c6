/* A table or a record of a page as people see it: a grid of texts, without the columns that are
 * empty. All writers for people draw their tables from this. */
#ifndef ANALYZER_REPORT_WRITERS_TABLE_VIEW_H
#define ANALYZER_REPORT_WRITERS_TABLE_VIEW_H

#include "analyzer/report/page.h"
#include "common/quantity.h"

struct table_view {
    const struct page_block *block;
    id_array shown; /* columns of the block */
    size_t rows, columns, hidden_rows;
    bool has_header; /* which is then row 0 */
    bool is_pop_table;
};

struct view_cell {
    const char *words; /* or NULL if it is `number` */
    struct quantity_text number;
    bool left_aligned;
    unsigned indent;    /* in levels of the POP tree */
    bool is_efficiency; /* and so has a colour */
    double value;
};

/* False if there is nothing to show. Otherwise call view_close afterwards. */
bool view_open(struct table_view *view, const struct page_block *block);
void view_close(struct table_view *view);

/* Moves the column that names the rows to the front. */
void view_put_names_first(struct table_view *view);

struct view_cell view_at(const struct table_view *view, size_t row, size_t column);

static inline const char *view_text(const struct view_cell *cell)
{
    return cell->words ? cell->words : cell->number.text;
}

/* The metric in that row of the POP table; METRIC_NONE in its header and in other tables. */
enum metric view_metric(const struct table_view *view, size_t row);

/* Whether the POP table's factors, or the other metrics under them, begin in that row. */
bool view_begins_group(const struct table_view *view, size_t row);

#endif
