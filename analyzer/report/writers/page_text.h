/* A page for a terminal, for documents and for spreadsheets. Pictures are left out. */
#ifndef ANALYZER_REPORT_WRITERS_PAGE_TEXT_H
#define ANALYZER_REPORT_WRITERS_PAGE_TEXT_H

#include "analyzer/report/writers/page.h"

#include <stdio.h>

void page_print_text(FILE *out, const struct page *page);
void page_print_markdown(FILE *out, const struct page *page);
void page_print_latex(FILE *out, const struct page *page);

/* The tables of that key, of all runs, as one. NULL means the first. The error lists the keys. */
bool page_print_csv(FILE *out, const struct page *page, const char *key, struct error *error);

#endif
