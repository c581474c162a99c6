/* Writes a linked trace as a pack. */
#ifndef FORMATS_PACK_WRITE_H
#define FORMATS_PACK_WRITE_H

#include "formats/base/staging.h"
#include "formats/model/trace.h"

bool pack_write(const struct trace *trace, const struct staging *staging, const char *name,
                struct error *error);

#endif
