/* A figure as people read it. */
#ifndef ANALYZER_RENDER_VALUE_H
#define ANALYZER_RENDER_VALUE_H

#include "analyzer/figures.h"
#include "formats/base/quantity.h"

/* "93.2%", "1.25 s", "3.10 G" or "n/a". */
struct quantity_text value_text(double value, enum figure_unit unit);

/* Without zeros at the end, for an axis. */
struct quantity_text value_brief(double value, enum figure_unit unit);

#endif
