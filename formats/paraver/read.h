/* Reads a Paraver trace, gzipped or not, into an empty trace. */
#ifndef FORMATS_PARAVER_READ_H
#define FORMATS_PARAVER_READ_H

#include "formats/model/trace.h"

bool paraver_read(const char *path, struct trace *trace, struct error *error);

#endif
