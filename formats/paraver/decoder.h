/* The second pass over a Paraver trace: turns a thread's sorted records (scan.h) into steps. */
#ifndef FORMATS_PARAVER_DECODER_H
#define FORMATS_PARAVER_DECODER_H

#include "formats/model/loading.h"
#include "formats/paraver/scan.h"

struct decoder_input {
    const struct scan *scan;
    const char *name;            /* of the file, for messages */
    const size_t *streams;       /* for each thread of the trace, its stream in scan->sorted */
    uint32_t first_virtual_comm; /* the id in the trace of virtual communicator 0 */
    int64_t end_ns;              /* later records are ignored */
    bool truncated;              /* the file ends early */
    uint64_t (*end_counters)[MAX_COUNTERS]; /* room for those of a burst, for each job */
    const uint8_t *stored_counters; /* for each counter of scan->trace, its id in the trace */
    /* These have a bit for each counter. A burst that lacks one of `needed_counters` is treated as
     * having none. The other two collect which counters any burst had, and which any lacked. */
    uint32_t needed_counters;
    _Atomic uint32_t counters_read, counters_missed;
};

/* Each is a thread_reader (loading.h) that takes a struct decoder_input. The first is for Extrae's
 * states and events, the second for poptrace's extensions (vocabulary.h). */
bool paraver_decode(void *input, struct thread_load *load);
bool paraver_decode_extensions(void *input, struct thread_load *load);

#endif
