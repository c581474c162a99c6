/* Writes the definitions of a trace, under the ids that event_writer.h gives its events. */
#ifndef FORMATS_OTF2_DEFINITION_WRITER_H
#define FORMATS_OTF2_DEFINITION_WRITER_H

#include "formats/model/id_maps.h"
#include "formats/otf2/archive.h"

struct archive_contents {
    const struct trace *trace;
    const uint64_t *event_counts; /* per thread */
    const struct id_maps *maps;   /* per rank; NULL if events use the trace's ids */
    struct interval span;         /* in the events' clock */
    bool wall_clock;              /* which counts from 1970 */
    int64_t origin_ns;            /* of the events' clock, in the trace's */
};

bool definitions_write(OTF2_Archive *archive, const struct archive_contents *contents,
                       struct error *error);

#endif
