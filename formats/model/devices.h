/* The accelerators of a trace: their streams, and where each rank's work on them is stored.
 * device_work.h reads and writes that work. The host's calls of a device's runtime are regions of
 * its threads, which routine.h knows by their names. */
#ifndef FORMATS_MODEL_DEVICES_H
#define FORMATS_MODEL_DEVICES_H

#include "common/names.h"
#include "formats/model/store.h"

/* A queue of one rank on a device: a CUDA or HIP stream, or an OpenCL command queue. */
struct device_stream {
    int32_t rank;
    uint32_t index;  /* among the streams of its rank */
    uint32_t device; /* below device_count, and the same in all ranks that share the device */
    /* Ids in trace.texts: see struct stream_description. */
    uint32_t name, device_name, model, address;
};

/* A text that is not known may be NULL. */
struct stream_description {
    const char *name;        /* "stream 7" */
    const char *device_name; /* "CUDA 0": what its rank calls the device, and knows it by */
    const char *model;       /* "NVIDIA H100" */
    const char *address;     /* a PCI id or UUID. Ranks of a node with the same share the device */
};

enum work_loss { WORK_WHOLE, WORK_DAMAGED, WORK_TOO_LARGE };

struct stored_work {
    uint64_t count, launched; /* all its work, and that whose launch is known */
    int64_t begin_ns, end_ns; /* of the first launch or start, and the last end */
    int64_t first_start_ns;
    int64_t last_order_ns; /* the work_order_ns of the last */
    uint64_t kernels;
    uint64_t by_other_threads; /* how much of it threads other than the main one launched */
    uint32_t launcher;         /* the thread that launched most, if one launched over half */
    uint64_t launchers_lead;   /* for finding that */
    uint32_t streams;
    uint32_t loss;          /* a reader sets it, for work_settle */
    uint32_t remote_blocks; /* how many blocks another process holds: see partition.h */
    ARRAY(struct chunk) blocks;
};

struct devices {
    ARRAY(struct device_stream) streams;
    struct names identities;         /* of each device */
    ARRAY(struct stored_work) ranks; /* one for each rank, or none if there is no stream */
};

struct trace;

/* Gives the stream's id. The trace must have its ranks, and they their nodes. */
uint32_t devices_add_stream(struct trace *trace, int32_t rank, struct stream_description stream);

/* The ids of all streams, by rank and then by index. The caller frees it. */
uint32_t *devices_streams_by_rank(const struct trace *trace);

/* Removes all streams and their work. */
void devices_clear(struct trace *trace);

static inline size_t device_count(const struct devices *devices)
{
    return devices->identities.count;
}

#endif
