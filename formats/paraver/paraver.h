/* Reads and writes Paraver traces. */
#ifndef FORMATS_PARAVER_PARAVER_H
#define FORMATS_PARAVER_PARAVER_H

#include "common/staging.h"
#include "formats/model/derived.h"
#include "formats/model/trace.h"

/* read.c */
bool paraver_read(const char *path, struct trace *trace, struct error *error);

/* write.c */
bool paraver_write(struct trace *trace, const struct derived *derived,
                   const struct staging *staging, const char *name, struct error *error);

#endif
