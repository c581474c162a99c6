/* Writes the OTF2 definitions of a trace, to go with the events from event_writer.h. */
#ifndef FORMATS_OTF2_DEFINITION_WRITER_H
#define FORMATS_OTF2_DEFINITION_WRITER_H

#include "formats/model/id_maps.h"
#include "formats/otf2/parts.h"

struct archive_contents {
    const struct trace *trace;
    const uint64_t *event_counts; /* of each thread, and then of each stream */
    const struct id_maps *maps;   /* for each rank, from its events' ids to the trace's; or NULL */
    struct interval span;         /* in the events' timestamps */
    bool wall_clock;              /* the timestamps count from 1970 */
    int64_t origin_ns;            /* the trace's time at timestamp 0 */
};

/* Publishes the definitions of each thread, then those of the archive, and last the anchor file. */
bool definitions_write(const struct archive_parts *parts, const struct archive_contents *contents,
                       struct error *error);

#endif
