/* The Python frames above an MPI call. For a version that python_frames.h does not know, the
 * innermost one is found through the stable C API of Python 3.9 and later. */
#ifndef TRACER_CORE_PYTHON_H
#define TRACER_CORE_PYTHON_H

#include "tracer/core/python_frames.h"

bool python_is_available(void);

struct python_path {
    uint64_t hash; /* tells it from other paths */
    size_t count;
    uint32_t named; /* what the API has given: the source of a named frame + 1, or 0 */
    struct python_frame frames[MOST_CALL_DEPTH];
};

/* Reads up to `depth` frames. The API is used only for a call that comes straight from mpi4py. */
void python_path_read(struct python_path *path, size_t depth, bool is_from_mpi4py);

/* Gives the number of frames. Needs recorder.definitions. */
size_t python_path_name(const struct python_path *path, struct path_frame *frames);

#endif
