/* The second pass over a Paraver trace: one thread's lane of the spool becomes its steps. */
#ifndef FORMATS_PARAVER_TIMELINE_H
#define FORMATS_PARAVER_TIMELINE_H

#include "formats/model/loading.h"
#include "formats/paraver/scan.h"

struct timeline_source {
    const struct scan *scan;
    const char *name;         /* of the file, for messages */
    const size_t *lanes;      /* of each thread of the trace */
    uint32_t first_lane_comm; /* the communicators that stand for the channels' lanes */
    int64_t end_ns;           /* nothing after it is believed */
    bool cut;
    uint64_t (*end_counters)[MAX_COUNTERS]; /* per worker */
    const uint8_t *own_counters;            /* the trace's counter for each of the scan's */
    /* A bit per counter: those without which a burst is uncounted, and those that some counted
     * burst had or lacked. */
    uint32_t needed_counters;
    _Atomic uint32_t counters_read, counters_missed;
};

/* Both are thread_readers of a timeline_source: from Extrae's records, and from our own events. */
bool timeline_read(void *source, struct thread_load *load);
bool timeline_read_own(void *source, struct thread_load *load);

#endif
