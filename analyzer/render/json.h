/* The JSON documents. Their keys are a contract: add, never rename or remove. doc/json.md lists
 * them. Each function is false if memory ran out or the output failed. */
#ifndef ANALYZER_RENDER_JSON_H
#define ANALYZER_RENDER_JSON_H

#include "analyzer/figures.h"
#include "analyzer/summary.h"

#include <stdio.h>

bool series_print_json(FILE *out, const struct series *series);
bool summary_print_json(FILE *out, const struct summary *summary);

#endif
