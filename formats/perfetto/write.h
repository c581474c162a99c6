/* Writes a trace in the JSON trace-event format that Perfetto opens: a process per rank, calls,
 * regions and the bursts of phases as slices, messages as flows. It is for viewing; poptrace does
 * not read it. */
#ifndef FORMATS_PERFETTO_WRITE_H
#define FORMATS_PERFETTO_WRITE_H

#include "common/staging.h"
#include "formats/model/derived.h"

bool perfetto_write(struct trace *trace, const struct derived *derived,
                    const struct staging *staging, const char *name, struct error *error);

#endif
