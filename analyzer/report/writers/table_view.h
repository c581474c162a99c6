/* A table or a record of a page as people see it: cells of text, without the columns that are
 * empty. */
#ifndef ANALYZER_REPORT_WRITERS_TABLE_VIEW_H
#define ANALYZER_REPORT_WRITERS_TABLE_VIEW_H

#include "analyzer/report/writers/page.h"
#include "common/quantity.h"

#include <math.h>

struct sheet {
    const struct page_block *block;
    id_array shown; /* columns of the block */
    size_t rows, columns, hidden_rows;
    bool has_header; /* which is then row 0 */
};

struct sheet_cell {
    const char *words; /* or NULL if it is `number` */
    struct quantity_text number;
    bool left_aligned;
    double efficiency; /* for its colour, or NAN */
};

/* False if there is nothing to show. Otherwise sheet_close is due. */
bool sheet_open(struct sheet *sheet, const struct page_block *block);
void sheet_close(struct sheet *sheet);
struct sheet_cell sheet_at(const struct sheet *sheet, size_t row, size_t column);

static inline const char *sheet_text(const struct sheet_cell *cell)
{
    return cell->words ? cell->words : cell->number.text;
}

#endif
