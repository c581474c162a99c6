/* Draws the POP table of a page, with its notes, as a picture. */
#ifndef ANALYZER_REPORT_WRITERS_HEATMAP_H
#define ANALYZER_REPORT_WRITERS_HEATMAP_H

#include "analyzer/report/page.h"
#include "analyzer/report/writers/gnuplot.h"

/* A gnuplot script, which the caller frees. `settings` are further commands to come before the
 * plot. */
char *heatmap_script(const struct page *page, enum picture_format format, const char *settings);

#endif
