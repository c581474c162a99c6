/* Reads an OTF2 archive, ours or another tool's, into an empty trace. */
#ifndef FORMATS_OTF2_READ_H
#define FORMATS_OTF2_READ_H

#include "formats/model/trace.h"

bool otf2_read(const char *anchor, struct trace *trace, struct error *error);

#endif
