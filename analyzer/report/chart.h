/* Plots in one style. A chart collects series of points, and ends as a picture of a page. */
#ifndef ANALYZER_REPORT_CHART_H
#define ANALYZER_REPORT_CHART_H

#include "analyzer/report/page.h"

#include <math.h>

enum mark { MARK_DOTS, MARK_LINE, MARK_CURVE, MARK_DASHES, MARK_BOXES };

enum scale {
    SCALE_LINEAR, /* from zero */
    SCALE_LOG,
    SCALE_RANKS, /* logarithmic, with tics where there are points */
    SCALE_TIGHT, /* linear, and only as long as the points need */
    SCALE_ROWS,  /* the same for ranks or threads; as the y axis it runs downwards */
};

struct axis {
    const char *label;
    enum unit unit;
    enum scale scale;
    double most; /* with SCALE_ROWS, if it goes beyond the points */
};

struct chart_point {
    double x, y;
    double to_x, to_y; /* of a box; a dot's size is in the first */
};

struct chart_series {
    const char *title; /* or NULL */
    unsigned colour;
    enum mark mark;
    size_t first, count;
};

struct chart {
    struct page *page;
    struct axis axes[2];
    bool wide, square;
    ARRAY(struct chart_series) series;
    ARRAY(struct chart_point) points;
};

#define CHART_GREY 0x9A9A9AU
/* Lines and letters. An SVG swaps it for a light one on a dark screen. */
#define CHART_INK 0x222324U

/* The colour of series 1, 2 and so on. Colour-blind readers can tell neighbouring numbers apart. */
unsigned chart_colour(size_t number);

void chart_series(struct chart *chart, const char *title, unsigned colour, enum mark mark);

/* What an axis cannot show, such as NAN, is left out. */
void chart_add(struct chart *chart, struct chart_point point);
#define CHART_ADD(chart, ...) chart_add(chart, (struct chart_point){.x = __VA_ARGS__})

/* Frees the chart. One without points adds nothing to the page. */
void chart_finish(struct chart *chart, const char *name, const char *caption);

#endif
