/* Plots in one style. A chart collects series of points, and ends as a picture of a page. */
#ifndef ANALYZER_REPORT_CHART_H
#define ANALYZER_REPORT_CHART_H

#include "analyzer/report/page.h"

#include <math.h>

/* From MARK_BOXES on, a point has two ends. */
enum mark {
    MARK_DOTS,
    MARK_LINE,
    MARK_CURVE,
    MARK_DASHES,
    MARK_BOXES,
    MARK_STROKES,
    MARK_BOLD_STROKES
};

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
    double from, to; /* unless they are equal, the range in place of that of the points */
};

struct chart_point {
    double x, y;
    double to_x, to_y; /* of a box or a stroke; a dot's size is in the first */
};

struct chart_series {
    const char *title; /* or NULL */
    unsigned colour;
    enum mark mark;
    size_t first, count;
};

struct chart_label {
    double x,
        y; /* where it begins; with an x of NAN it is a tic of the y axis, which gets no others */
    const char *text;
};

struct chart {
    struct page *page;
    struct axis axes[2];
    bool wide;
    double height_pt;  /* without the legend; 0 for the usual one */
    const char *title; /* or NULL */
    ARRAY(struct chart_label) labels;
    ARRAY(struct chart_series) series;
    ARRAY(struct chart_point) points;
};

enum { CHART_FONT_PT = 9, CHART_WIDE_PT = 640 };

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
