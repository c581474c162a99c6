/* Turns the accelerator streams of an archive into two tracks for each device. */
#ifndef FORMATS_OTF2_DEVICES_H
#define FORMATS_OTF2_DEVICES_H

#include "formats/otf2/definitions.h"

/* Feeds a location's events to the callbacks. False if its files are damaged. */
typedef bool stream_reader(const void *archive, OTF2_LocationRef location,
                           OTF2_EvtReaderCallbacks *callbacks, void *context);

bool devices_read(const struct layout *layout, stream_reader *read, const void *archive,
                  struct trace *trace, struct error *error);

#endif
