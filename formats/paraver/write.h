/* Writes a trace for Paraver: NAME.prv or NAME.prv.gz, with its .pcf and .row. */
#ifndef FORMATS_PARAVER_WRITE_H
#define FORMATS_PARAVER_WRITE_H

#include "common/staging.h"
#include "formats/model/message.h"

bool paraver_write(struct trace *trace, message_lister *list_messages,
                   const struct staging *staging, const char *name, struct error *error);

#endif
