/* The tables of an HTML report. Rows beyond a table's first few are in the file too, as far as a
 * budget allows, and browser/tables.js unfolds and sorts them. */
#ifndef ANALYZER_REPORT_WRITERS_HTML_TABLES_H
#define ANALYZER_REPORT_WRITERS_HTML_TABLES_H

#include "analyzer/report/writers/html_text.h"

/* For each block, how many of its rows the file gets. The caller frees it. */
size_t *html_tables_allot(const struct page *page);

void html_table_put(FILE *out, const struct page_block *block, size_t rows,
                    struct term_links *links);

#endif
