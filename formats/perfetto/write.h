/* Writes a trace in the JSON trace-event format that Perfetto opens: a process per rank, calls and
 * regions as slices, messages as flows. It is for viewing; poptrace does not read it. */
#ifndef FORMATS_PERFETTO_WRITE_H
#define FORMATS_PERFETTO_WRITE_H

#include "common/staging.h"
#include "formats/model/message.h"

bool perfetto_write(struct trace *trace, message_lister *list_messages,
                    const struct staging *staging, const char *name, struct error *error);

#endif
