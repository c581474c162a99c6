/* Writes the events of a trace as CSV, a row for each. doc/timeline.md lists the columns. Rows are
 * written as they are read, as there can be far more than fit in memory. */
#ifndef ANALYZER_EXPORT_EVENT_TABLES_H
#define ANALYZER_EXPORT_EVENT_TABLES_H

#include "analyzer/results/phases.h"
#include "analyzer/results/profile.h"

#include <stdio.h>

enum event_table {
    TABLE_CALLS,
    TABLE_BURSTS,
    TABLE_MESSAGES,
    TABLE_SAMPLES,
    TABLE_KERNELS,
    EVENT_TABLES
};

#define EVENT_TABLE_NAMES "calls|bursts|messages|samples|kernels"

static inline bool event_table_has_phases(enum event_table table)
{
    return table == TABLE_BURSTS || table == TABLE_SAMPLES;
}

/* An event that reaches into `window` is written whole. `phases` may be empty. The caller checks
 * the stream for errors. */
bool event_table_write(FILE *out, enum event_table table, const struct trace *trace,
                       const struct phases *phases, work_lister *list_work, struct interval window,
                       struct error *error);

#endif
