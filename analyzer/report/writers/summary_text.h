/* What `info` prints for people. */
#ifndef ANALYZER_REPORT_WRITERS_SUMMARY_TEXT_H
#define ANALYZER_REPORT_WRITERS_SUMMARY_TEXT_H

#include "analyzer/profile/summary.h"

#include <stdio.h>

void summary_print_text(FILE *out, const struct summary *summary);

#endif
