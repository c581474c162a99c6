/* Reads the accelerator streams of an archive, as Score-P writes them or stream_writer.h. */
#ifndef FORMATS_OTF2_DEVICES_H
#define FORMATS_OTF2_DEVICES_H

#include "formats/otf2/definitions.h"

/* Adds the streams to the trace, and their locations to definitions->streams. */
void devices_define(struct definitions *definitions, struct trace *trace,
                    const struct id_table *rank_of_process);

/* Feeds a location's events to the callbacks, with global ids. False if its files are damaged. */
typedef bool stream_reader(const void *archive, OTF2_LocationRef location,
                           OTF2_EvtReaderCallbacks *callbacks, void *context);

/* The threads must have been read. If a stream cannot be, all devices are left out and the trace is
 * marked as damaged. `is_own` says that poptrace wrote the archive. */
bool devices_read(const struct definitions *definitions, stream_reader *read, const void *archive,
                  bool is_own, struct trace *trace, struct error *error);

#endif
