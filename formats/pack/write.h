/* Writes a linked trace as a pack. */
#ifndef FORMATS_PACK_WRITE_H
#define FORMATS_PACK_WRITE_H

#include "common/staging.h"
#include "formats/model/trace.h"

/* A spread trace can only be freed afterwards. */
bool pack_write(struct trace *trace, const struct staging *staging, const char *name,
                struct error *error);

/* A helper's part in that. */
bool pack_share(struct trace *trace, struct error *error);

#endif
