/* Runs gnuplot as a child process, with no shell. */
#ifndef ANALYZER_REPORT_WRITERS_GNUPLOT_H
#define ANALYZER_REPORT_WRITERS_GNUPLOT_H

#include "common/error.h"

#include <stdio.h>

enum picture_format {
    PICTURE_SVG,
    PICTURE_PNG,
    PICTURE_PDF,
    PICTURE_CLEAR_SVG /* with no background */
};

/* Begins a script for a picture of that many points, in which font sizes are points too. It sets
 * the variable `point` to a size for marks. */
void gnuplot_begin(FILE *script, enum picture_format format, double width_pt, double height_pt);

/* Draws into the empty file that has this descriptor. */
bool gnuplot_draw(const char *script, int output, struct error *error);

/* For an SVG, which the caller frees. */
char *gnuplot_draw_text(const char *script, struct error *error);

#endif
