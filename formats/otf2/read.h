/* Reads an OTF2 archive, from poptrace or another tool, into an empty trace. */
#ifndef FORMATS_OTF2_READ_H
#define FORMATS_OTF2_READ_H

#include "formats/model/trace.h"

bool otf2_read(const char *anchor, struct trace *trace, struct error *error);

#endif
