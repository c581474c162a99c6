/* The JSON documents. Their keys are a contract: add, never rename or remove. doc/json.md lists
 * them. Each function is false if memory ran out or the output failed. */
#ifndef ANALYZER_REPORT_WRITERS_JSON_H
#define ANALYZER_REPORT_WRITERS_JSON_H

#include "analyzer/profile/summary.h"
#include "analyzer/report/writers/page.h"

#include <stdio.h>

/* What a document says about the runs, beside the tables of its page. */
enum json_shape {
    JSON_METRICS, /* `runs`, each with all its metrics */
    JSON_RUNS,    /* `runs`, each with its name, size and warnings */
    JSON_SINGLE,  /* those of the one run, at the top */
};

bool page_print_json(FILE *out, const struct page *page, enum json_shape shape);
bool summary_print_json(FILE *out, const struct summary *summary);

#endif
