/* Turns the sums of a summary into the trace's totals. */
#ifndef FORMATS_JOURNAL_SUMMARY_H
#define FORMATS_JOURNAL_SUMMARY_H

#include "formats/journal/reader.h"
#include "formats/model/id_maps.h"
#include "formats/model/totals.h"

/* `maps` has all the journal's routines and counters. */
void summary_add_to_totals(const struct journal *journal, const struct id_maps *maps,
                           struct run_totals *totals);

#endif
