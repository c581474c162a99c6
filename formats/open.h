/* Finds out what a path holds, by content and not by name, and reads it. */
#ifndef FORMATS_OPEN_H
#define FORMATS_OPEN_H

#include "formats/model/trace.h"

/* The caller frees the trace. An error gives the cause, but does not repeat the path. */
struct trace *trace_open(const char *path, struct resources resources, struct error *error);

/* A helper's part in that. Helpers hold one trace, so the lead may read only the one that it opened
 * last. */
struct share_request;
bool trace_open_share(const struct share_request *request, struct trace **trace,
                      struct error *error);

#endif
