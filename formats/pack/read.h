/* Reads a pack into an empty trace. One that is damaged anywhere is refused. */
#ifndef FORMATS_PACK_READ_H
#define FORMATS_PACK_READ_H

#include "formats/model/trace.h"

bool pack_read(const char *path, struct trace *trace, struct error *error);

#endif
