/* The POP table for a terminal, for documents and for spreadsheets. */
#ifndef ANALYZER_REPORT_WRITERS_TABLE_TEXT_H
#define ANALYZER_REPORT_WRITERS_TABLE_TEXT_H

#include "analyzer/report/writers/table.h"

#include <stdio.h>

void table_print_text(FILE *out, const struct table *table, bool colour);
void table_print_markdown(FILE *out, const struct table *table);
void table_print_latex(FILE *out, const struct table *table);

/* A line per run, with every metric unrounded under its JSON key. */
void series_print_csv(FILE *out, const struct series *series);

#endif
