/* A quantity over time that is sampled apart from the steps: energy, memory or the state of a
 * core. */
#ifndef FORMATS_MODEL_TRACK_H
#define FORMATS_MODEL_TRACK_H

#include "common/array.h"

/* Files store these values, so add new ones at the end. */
enum track_kind {
    TRACK_PACKAGE_ENERGY, /* microjoules so far, of a sensor of the rank's node */
    TRACK_DRAM_ENERGY,
    TRACK_DEVICE_KERNELS, /* this and the next are only in old files: see device_tracks.c */
    TRACK_DEVICE_BUSY,
    TRACK_RESIDENT,         /* resident memory of the rank; this and the next three are bytes */
    TRACK_WORKING_SET,      /* memory touched since the previous sample */
    TRACK_MAPPING_RESIDENT, /* the same two for one memory mapping */
    TRACK_MAPPING_TOUCHED,
    TRACK_PREEMPTED, /* nanoseconds so far in which the main thread waited for a core */
    TRACK_CORE_PACE, /* mean picoseconds that fixed work took on its core since the last sample */
    TRACK_KINDS
};

struct sample {
    int64_t time_ns, value;
};

struct track {
    uint32_t kind;
    uint32_t name; /* an id in trace.texts */
    int32_t rank;
    ARRAY(struct sample) samples; /* in order of time */
};

/* Appends a sample. One that is earlier than the last gets the time of the last. */
void track_add(struct track *track, struct sample sample);

/* Drops every second sample until at most `most` are left. The first and the last stay, and so do
 * the peaks of a resident size. */
void track_thin(struct track *track, size_t most);

/* Interpolates linearly. Before the first sample and after the last, gives that sample's value. The
 * track must have a sample. */
double track_value_at(const struct track *track, int64_t time_ns);

/* For a mean since the previous sample: the value of the first sample from that time on, or else of
 * the last. */
int64_t track_value_until(const struct track *track, int64_t time_ns);

static inline double track_growth(const struct track *track, int64_t from_ns, int64_t to_ns)
{
    return track_value_at(track, to_ns) - track_value_at(track, from_ns);
}

#endif
