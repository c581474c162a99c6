/* Writes a trace as an OTF2 archive. */
#ifndef FORMATS_OTF2_WRITE_H
#define FORMATS_OTF2_WRITE_H

#include "formats/base/staging.h"
#include "formats/model/trace.h"

/* Makes STEM.otf2, STEM.def and the folder STEM, the anchor last. */
bool otf2_write(const struct trace *trace, const struct staging *staging, const char *stem,
                struct error *error);

#endif
