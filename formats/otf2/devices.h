/* Reads the accelerator streams of an archive into two tracks for each device: the time that it
 * spent in kernels, and in kernels or copies. */
#ifndef FORMATS_OTF2_DEVICES_H
#define FORMATS_OTF2_DEVICES_H

#include "formats/otf2/definitions.h"

/* Feeds a location's events to the callbacks. False if its files are damaged. */
typedef bool stream_reader(const void *archive, OTF2_LocationRef location,
                           OTF2_EvtReaderCallbacks *callbacks, void *context);

/* If a stream cannot be read, all devices are left out and the trace is marked as damaged. */
void devices_read(const struct definitions *definitions, stream_reader *read, const void *archive,
                  struct trace *trace);

#endif
