/* Writes a matched trace as a pack. */
#ifndef FORMATS_PACK_WRITE_H
#define FORMATS_PACK_WRITE_H

#include "common/staging.h"
#include "formats/model/message.h"

/* This may consume the trace's steps, so the trace can only be freed afterwards. */
bool pack_write(struct trace *trace, message_lister *list_messages, const struct staging *staging,
                const char *name, struct error *error);

#endif
