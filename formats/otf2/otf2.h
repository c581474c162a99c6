/* Reads and writes OTF2 archives. */
#ifndef FORMATS_OTF2_OTF2_H
#define FORMATS_OTF2_OTF2_H

#include "common/staging.h"
#include "formats/model/trace.h"

/* read.c */
bool otf2_read(const char *anchor, struct trace *trace, struct error *error);

/* write.c. Writes or replaces the folder STEM, STEM.def and, last, the anchor file `name`. */
bool otf2_write(const struct trace *trace, const struct staging *staging, const char *stem,
                const char *name, struct error *error);

/* Whether the folder STEM, which writing replaces, holds nothing but an archive's own files. */
bool otf2_check_replaceable(const char *stem, struct error *error);

#endif
