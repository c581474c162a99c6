/* Writes text from a trace or a path so that it stays text where it goes. Control codes and
 * invalid bytes become '?' everywhere. */
#ifndef ANALYZER_REPORT_ESCAPE_H
#define ANALYZER_REPORT_ESCAPE_H

#include <stdio.h>

void put_plain(FILE *out, const char *text);
void put_markdown(FILE *out, const char *text);
void put_latex(FILE *out, const char *text);
void put_html(FILE *out, const char *text);

/* These two include the quotes. */
void put_csv(FILE *out, const char *text);
void put_gnuplot(FILE *out, const char *text);

#endif
