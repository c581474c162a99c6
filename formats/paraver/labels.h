/* Reads the names of event types, event values, nodes and threads from the .pcf and .row files
 * beside a Paraver trace. Either file may be missing. */
#ifndef FORMATS_PARAVER_LABELS_H
#define FORMATS_PARAVER_LABELS_H

#include "common/error.h"
#include "common/map.h"
#include "common/names.h"

/* Give this as the value to labels_find for the name of the type itself. */
#define TYPE_LABEL UINT64_MAX

/* Give this as the type, and a thread's number in the file from 1, for the name of that thread. */
#define THREAD_NAMES UINT64_MAX

struct labels {
    struct map index; /* (type, value) to id in `texts` + 1; (0, N) is the name of node N */
    struct names texts;
    /* Event types whose numbers differ between releases of Extrae, so that they are known by their
     * labels; or 0. */
    uint64_t mpi_time_type, file_name_type;
};

/* `trace_path` is that of the .prv or .prv.gz. Fails if a file exists but cannot be read. */
bool labels_read(struct labels *labels, const char *trace_path, struct error *error);

/* The name of that value of that event type, or NULL. All levels of callers and samples
 * are found under their paraver_first_level. */
const char *labels_find(const struct labels *labels, uint64_t type, uint64_t value);

/* The length of the path without .prv and .gz. */
size_t paraver_stem_length(const char *path);

#endif
