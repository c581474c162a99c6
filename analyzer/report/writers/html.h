/* A page as one file that needs nothing else. */
#ifndef ANALYZER_REPORT_WRITERS_HTML_H
#define ANALYZER_REPORT_WRITERS_HTML_H

#include "analyzer/report/writers/page.h"

#include <stdio.h>

/* Draws the pictures with gnuplot. Where that fails the file says so, and so does `trouble`, which
 * is otherwise empty. */
void page_print_html(FILE *out, const struct page *page, const char *title, struct error *trouble);

#endif
