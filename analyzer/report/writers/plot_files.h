/* Writes the pictures of a page into a folder, with what it takes to draw them again. */
#ifndef ANALYZER_REPORT_WRITERS_PLOT_FILES_H
#define ANALYZER_REPORT_WRITERS_PLOT_FILES_H

#include "analyzer/report/writers/writers.h"

/* Each picture becomes NAME.dat, the gnuplot script NAME.gp that reads it and, if `draws`, the
 * plot. */
bool plot_files_write(const struct page *page, const char *folder,
                      const struct output_format *format, bool draws, struct error *error);

/* Writes heatmap.gp, which draws the page's POP table. The folder must exist. */
bool plot_files_keep_heat_map(const struct page *page, const char *folder,
                              const struct output_format *format, struct error *error);

/* Has gnuplot draw the script into FOLDER/NAME.ENDING. The folder is made if need be. */
bool plot_files_draw(const char *folder, const char *name, const char *ending, const char *script,
                     struct error *error);

/* A script that holds its data, and that the caller frees. */
char *picture_script(const struct picture *picture, enum picture_format format);

#endif
