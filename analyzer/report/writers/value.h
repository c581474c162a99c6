/* A metric as people read it. */
#ifndef ANALYZER_REPORT_WRITERS_VALUE_H
#define ANALYZER_REPORT_WRITERS_VALUE_H

#include "analyzer/results/metrics.h"
#include "common/quantity.h"

/* "93.2%", "1.25 s", "3.10 G" or "n/a". */
struct quantity_text value_text(double value, enum unit unit);

/* Without zeros at the end, for an axis. */
struct quantity_text value_brief(double value, enum unit unit);

#endif
