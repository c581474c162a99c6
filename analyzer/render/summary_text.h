/* What `info` prints for people. */
#ifndef ANALYZER_RENDER_SUMMARY_TEXT_H
#define ANALYZER_RENDER_SUMMARY_TEXT_H

#include "analyzer/summary.h"

#include <stdio.h>

void summary_print_text(FILE *out, const struct summary *summary);

#endif
