/* The names in a trace's .pcf and .row files. Either file may be missing. */
#ifndef FORMATS_PARAVER_LABELS_H
#define FORMATS_PARAVER_LABELS_H

#include "common/error.h"
#include "common/map.h"
#include "common/names.h"

/* The value under which a type's own name is kept. */
#define TYPE_LABEL UINT64_MAX

struct labels {
    struct map index; /* (type, value) to text + 1; type 0 has the nodes, from 1 */
    struct names texts;
};

/* `trace_path` is that of the .prv or .prv.gz. A file that cannot be read to its end is an error.
 */
bool labels_read(struct labels *labels, const char *trace_path, struct error *error);
void labels_free(struct labels *labels);

/* NULL if there is none. */
const char *labels_find(const struct labels *labels, uint64_t type, uint64_t value);

/* The length of the path without .prv and .gz. */
size_t paraver_stem_length(const char *path);

#endif
