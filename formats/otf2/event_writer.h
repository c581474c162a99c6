/* Writes the steps of one thread as OTF2 events, in the records that Score-P uses. */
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
    OTF2_CommRef team; /* the OpenMP team, which has all the rank's threads */
    uint32_t team_size, parallel_depth, tasks;
    id_array open_tasks;
    /* Set if an op's `request` is a slot (formats/model/requests.h). Slots are numbered in each
     * thread, so they must be made unique in the rank to serve as OTF2's request ids. */
    bool requests_are_slots;

    int64_t origin_ns;       /* subtracted from all times */
    uint64_t now;            /* the latest timestamp written */
    uint64_t detached_sends; /* counts the sends that nothing waits for, to give each an id */
    id_array open_regions;
    OTF2_MetricValue totals[MAX_COUNTERS];
    bool failed, begun; /* the first: libotf2 refused an event */
};

/* The caller has set `routines`, `counter_count`, `site_count`, `team`, `team_size`, `origin_ns`
 * and `requests_are_slots`, and opened the archive's event files. */
bool event_writer_open(struct event_writer *writer, OTF2_Archive *archive, int32_t rank,
                       uint32_t thread_index, struct error *error);

void event_writer_begin(struct event_writer *writer, int64_t begin_ns);

/* The ops' peers must be ranks in their communicators. event_writer_close reports any failure. */
void event_writer_step(struct event_writer *writer, const struct step *step);

void event_writer_sample(struct event_writer *writer, int64_t time_ns, uint32_t site);

bool event_writer_close(struct event_writer *writer, uint64_t *event_count, struct error *error);

#endif
