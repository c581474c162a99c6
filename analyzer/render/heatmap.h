/* The POP table as a picture. */
#ifndef ANALYZER_RENDER_HEATMAP_H
#define ANALYZER_RENDER_HEATMAP_H

#include "analyzer/render/gnuplot.h"
#include "analyzer/render/table.h"

/* A gnuplot script that the caller frees; NULL when memory runs out. */
char *heatmap_script(const struct table *table, enum picture_format format);

#endif
