/* Writes the steps of one thread as the events of one location, in the records that Score-P uses.
 */
#ifndef FORMATS_OTF2_EVENT_WRITER_H
#define FORMATS_OTF2_EVENT_WRITER_H

#include "formats/otf2/archive.h"

struct event_writer {
    OTF2_Archive *archive;
    OTF2_EvtWriter *events;
    OTF2_AttributeList *attributes;
    const struct routine *routines;
    size_t counter_count, site_count;
    uint32_t thread_index;
    OTF2_CommRef team; /* of all the rank's threads */
    uint32_t team_size, parallel_depth, tasks;
    id_array open_tasks;
    /* Slots are numbered per thread, but OTF2's request ids per rank. */
    bool requests_are_slots;

    int64_t origin_ns; /* subtracted from all times */
    uint64_t now;
    uint64_t detached_sends;
    id_array open_regions;
    OTF2_MetricValue totals[MAX_COUNTERS];
    bool failed, begun;
};

/* The caller has set `routines`, `counter_count`, `site_count`, `team`, `team_size`, `origin_ns`
 * and `requests_are_slots`, and opened the archive's event files. */
bool event_writer_open(struct event_writer *writer, OTF2_Archive *archive, int32_t rank,
                       uint32_t thread_index, struct error *error);

void event_writer_begin(struct event_writer *writer, int64_t begin_ns);

/* Peers are numbered as in their communicator. Failures are reported by event_writer_close. */
void event_writer_step(struct event_writer *writer, const struct step *step);

bool event_writer_close(struct event_writer *writer, uint64_t *event_count, struct error *error);

#endif
