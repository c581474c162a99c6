/* Reads a folder's journals straight into a trace, and changes nothing on disk: for a job that is
 * still running, and for a folder in which no archive can be written. */
#ifndef FORMATS_JOURNAL_LOAD_H
#define FORMATS_JOURNAL_LOAD_H

#include "formats/journal/scan.h"

bool journals_load(const struct journal_scan *scan, struct trace *trace, struct error *error);

#endif
