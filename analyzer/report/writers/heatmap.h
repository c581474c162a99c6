/* The POP table as a picture. */
#ifndef ANALYZER_REPORT_WRITERS_HEATMAP_H
#define ANALYZER_REPORT_WRITERS_HEATMAP_H

#include "analyzer/report/writers/gnuplot.h"
#include "analyzer/report/writers/table.h"

/* A gnuplot script that the caller frees; NULL when memory runs out. */
char *heatmap_script(const struct table *table, enum picture_format format);

#endif
