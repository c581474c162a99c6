/* Finishes a compact folder: looks up the source lines of its call sites while the binaries are at
 * hand, and stores them beside the journals (formats/journal/lines_file.h). */
#ifndef FORMATS_FINISHING_SOURCE_LINES_H
#define FORMATS_FINISHING_SOURCE_LINES_H

#include "formats/journal/scan.h"

/* Writes those of one rank to an empty file. */
bool source_lines_write_of_rank(const char *folder, uint32_t rank, int fd, struct error *error);

/* Stores those that the folder lacks. If it lacks none, it is not changed. */
bool source_lines_complete(const struct journal_scan *scan, struct error *error);

/* Stores those of `source` in `folder` too. */
bool source_lines_copy(const char *folder, const char *source, struct error *error);

/* For a rank that has ended with all others: stores the lines of all journals of its run. The job
 * is still holding its nodes, so it stops at those that it has read in ten seconds. */
bool source_lines_store_all(const char *folder, uint32_t rank, struct error *error);

#endif
