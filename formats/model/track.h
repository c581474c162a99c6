/* A quantity over time that belongs to no thread: energy, memory, or a device's activity. */
#ifndef FORMATS_MODEL_TRACK_H
#define FORMATS_MODEL_TRACK_H

#include "common/array.h"

/* Stored by number: add at the end. */
enum track_kind {
    TRACK_PACKAGE_ENERGY, /* microjoules so far, of a sensor of the rank's node */
    TRACK_DRAM_ENERGY,
    TRACK_DEVICE_KERNELS, /* nanoseconds so far in which the device ran a kernel */
    TRACK_DEVICE_BUSY,    /* or moved data */
    TRACK_RESIDENT,       /* bytes, as are the rest */
    TRACK_WORKING_SET,    /* touched since the sample before */
    TRACK_MAPPING_RESIDENT,
    TRACK_MAPPING_TOUCHED,
    TRACK_KINDS
};

struct sample {
    int64_t time_ns, value;
};

struct track {
    uint32_t kind, name; /* the second is an id in trace.texts */
    int32_t rank;
    ARRAY(struct sample) samples; /* times never go back */
};

/* Raises a time that goes back. False when memory runs out. */
bool track_add(struct track *track, struct sample sample);

/* Drops every second sample until at most `most` are left. The first and the last stay, and so do
 * the peaks of a resident size. */
void track_thin(struct track *track, size_t most);

/* Between samples on a straight line, and beyond them constant. The track has samples. */
double track_value_at(const struct track *track, int64_t time_ns);

#endif
