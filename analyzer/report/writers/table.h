/* The POP table as people see it: which rows, in which order and words, and in which colours. The
 * text, Markdown, LaTeX and picture forms all start from this. */
#ifndef ANALYZER_REPORT_WRITERS_TABLE_H
#define ANALYZER_REPORT_WRITERS_TABLE_H

#include "analyzer/results/metrics.h"
#include "common/quantity.h"

struct table_row {
    enum metric metric;
    unsigned depth; /* in the hierarchy of factors */
};

struct table {
    const struct series *series;
    struct series extended; /* what `series` points to if there is a projection */
    struct table_row rows[METRIC_COUNT];
    size_t row_count;
    size_t factor_count; /* the first rows, which have colours */

    struct names notes; /* the lines under the table */
};

/* Must not move afterwards. Without memory for it, a projection is left out. */
void table_make(struct table *table, const struct series *series);
void table_free(struct table *table);

/* "4", "4x2" or "4 (7 threads)", with a star if the run is incomplete. */
struct quantity_text table_size_text(const struct run *run);

/* "93.2%", "1.25 s" or "n/a". */
struct quantity_text table_cell_text(const struct run *run, enum metric metric);

/* As 0xRRGGBB, light enough for black text. */
unsigned table_colour(double efficiency);

/* What stands before those sizes. */
const char *table_size_label(const struct table *table);

#endif
