/* A value as people see it. */
#ifndef ANALYZER_REPORT_VALUE_H
#define ANALYZER_REPORT_VALUE_H

#include "analyzer/results/metrics.h"
#include "common/quantity.h"

/* "93.2%", "1.25 s", "3.10 G" or "n/a". */
struct quantity_text value_text(double value, enum unit unit);

/* Without zeros at the end, for an axis. */
struct quantity_text value_brief(double value, enum unit unit);

/* "93%", but "0.3%" and "99.7%", for a sentence. */
struct quantity_text percent_text(double share);

/* As 0xRRGGBB, light enough for black text. Grey for NAN. */
unsigned efficiency_colour(double efficiency);

/* For an amount from 0 to 1, from light to dark. */
unsigned amount_colour(double share);

/* That share of the way from one colour to the other. */
unsigned colour_between(unsigned from, unsigned to, double share);

#endif
