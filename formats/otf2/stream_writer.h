/* Writes the work of a device's stream as the events of a location: an Enter and a Leave for each
 * kernel, copy and memset, with the rest in attributes (extensions.h). */
#ifndef FORMATS_OTF2_STREAM_WRITER_H
#define FORMATS_OTF2_STREAM_WRITER_H

#include "formats/model/device_work.h"
#include "formats/otf2/archive.h"

struct stream_writer {
    OTF2_Archive *archive;
    OTF2_EvtWriter *events;
    OTF2_AttributeList *attributes;
    int64_t origin_ns; /* subtracted from all times */
    int64_t now;       /* the latest timestamp written */
    bool failed;       /* libotf2 refused an event */
};

/* The archive's event files must be open. `index` is that of the stream in its rank. */
bool stream_writer_open(struct stream_writer *writer, OTF2_Archive *archive, int32_t rank,
                        uint32_t index, int64_t origin_ns, struct error *error);

/* Any order is read back exactly, but other tools show it right only in the order of the starts.
 * work->stream is ignored. */
void stream_writer_add(struct stream_writer *writer, const struct device_work *work);

bool stream_writer_close(struct stream_writer *writer, uint64_t *event_count, struct error *error);

#endif
