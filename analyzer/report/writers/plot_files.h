/* Writes the pictures of a page into a folder: each as NAME.dat, the script NAME.gp that reads it,
 * and what that draws. */
#ifndef ANALYZER_REPORT_WRITERS_PLOT_FILES_H
#define ANALYZER_REPORT_WRITERS_PLOT_FILES_H

#include "analyzer/report/writers/gnuplot.h"
#include "analyzer/report/writers/page.h"

bool plot_files_write(const struct page *page, const char *folder, enum picture_format format,
                      bool draws, struct error *error);

/* A script that holds its data, and that the caller frees. NULL when memory runs out. */
char *picture_script(const struct picture *picture, enum picture_format format);

/* Writes NAME.gp, for a script that holds its data and plots in its last line. */
bool plot_files_keep_script(const char *folder, const char *name, enum picture_format format,
                            const char *script, struct error *error);

#endif
