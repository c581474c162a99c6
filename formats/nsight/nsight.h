/* Reads what `nsys export --type sqlite` makes of the reports of Nsight Systems. */
#ifndef FORMATS_NSIGHT_NSIGHT_H
#define FORMATS_NSIGHT_NSIGHT_H

#include "formats/model/trace.h"

#define SQLITE_MAGIC "SQLite format 3"
#define NSIGHT_ENDING ".sqlite"

/* `path` is one export, or a folder with those of one run. In read.c, or in without_sqlite.c. */
bool nsight_read(const char *path, struct trace *trace, struct error *error);

#endif
