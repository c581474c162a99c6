/* Reads the trace in a file or folder, choosing the format (table.h) by content and not by name. */
#ifndef FORMATS_OPEN_H
#define FORMATS_OPEN_H

#include "formats/model/trace.h"

/* The caller frees the trace. An error gives the cause, but does not repeat the path. Use only the
 * trace that was opened last: see partition_read. */
struct trace *trace_open(const char *path, struct resources resources, struct error *error);

#endif
