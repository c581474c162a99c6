/* What devices did: the kernels, copies and memsets of each rank. They are kept in the order of
 * their launches, in blocks of the trace's store.
 *
 * A reader adds the streams (devices.h) and loads the threads. For each rank that it owns
 * (partition.h), it then gathers a work_list and calls work_store. Last it calls work_settle. */
#ifndef FORMATS_MODEL_DEVICE_WORK_H
#define FORMATS_MODEL_DEVICE_WORK_H

#include "common/heap.h"
#include "formats/model/definitions_codec.h"

/* Files store these values. */
enum work_kind { WORK_KERNEL, WORK_COPY, WORK_MEMSET, WORK_KINDS };

struct device_work {
    int64_t launch_ns;    /* when the host entered the call that launched it, or NO_TIME */
    struct interval time; /* on the host's clock. Work of one stream may overlap */
    uint64_t bytes;       /* of a copy or memset; 0 if unknown */
    uint32_t stream;      /* an id in trace.devices.streams */
    uint32_t name;        /* an id in trace.routine_names */
    uint32_t site;        /* of the launch, or 0 */
    uint32_t thread;      /* the index in its rank of the thread that launched it */
    uint32_t kind;
};

/* The names of work that has none of its own, the same from every reader. */
#define WORK_COPY_TO_DEVICE "copy to the device"
#define WORK_COPY_TO_HOST "copy to the host"
#define WORK_COPY_ON_DEVICE "copy on the device"
#define WORK_COPY_BETWEEN_DEVICES "copy between devices"
#define WORK_UNNAMED_COPY "copy"
#define WORK_UNNAMED_MEMSET "memset"
#define WORK_UNNAMED_KERNEL "kernel"

typedef ARRAY(struct device_work) work_list;

static inline bool trace_has_devices(const struct trace *trace)
{
    return trace->devices.streams.count > 0;
}

/* Whether it is a kernel that computes. Those of NCCL and RCCL only move data. */
static inline bool work_computes(const struct trace *trace, const struct device_work *work)
{
    return work->kind == WORK_KERNEL && !trace->routines.items[work->name].moves_data;
}

/* The time by which work is ordered. Two clocks may put a launch after the start. */
static inline int64_t work_order_ns(const struct device_work *work)
{
    return work->launch_ns == NO_TIME ? work->time.from_ns
                                      : MINIMUM(work->launch_ns, work->time.from_ns);
}

/* False if the list is as long as --memory allows. The rank's work is then marked as lost. */
bool work_list_add(struct trace *trace, work_list *list, const struct device_work *work);

/* Replaces the rank's work by the list, which may be in any order, and is emptied. */
bool work_store(struct trace *trace, int32_t rank, work_list *list, struct error *error);

/* Tells all processes about each other's work, and widens the trace's span to it. If some was lost,
 * all devices are left out, and the trace is marked as damaged. */
bool work_settle(struct trace *trace, struct error *error);

void work_clear(struct trace *trace, int32_t rank);

/* Appends all the rank's work to the list. */
bool work_load(const struct trace *trace, int32_t rank, work_list *list, struct error *error);

/* Passes all work of the trace through `change`, which returns false to remove it. */
typedef bool work_changer(void *context, int32_t rank, struct device_work *work);
bool work_change_all(struct trace *trace, work_changer *change, void *context, struct error *error);

/* Appends a block that a file has stored, and owns `data` from now on. Fails if it is damaged. */
bool work_adopt_block(struct trace *trace, int32_t rank, uint8_t *data, size_t size,
                      struct error *error);

/* launches.c. For a format that does not say which call launched what: gives the list's work that
 * has no launch the most likely of the rank's calls, if it has such calls. `next_thread` is
 * from trace_link_threads. */
bool work_guess_launches(const struct trace *trace, int32_t rank, const uint32_t *next_thread,
                         work_list *list, struct error *error);

/* device_tracks.c. Release 0.1.0 stored a device as two tracks. Turns those into work. */
bool work_from_tracks(struct trace *trace, struct error *error);

/* Walks the work of one rank, with one of the two functions below. */
struct work_cursor {
    struct device_work work;

    const struct trace *trace;
    int32_t rank;
    size_t next_block;
    struct codec_in in;
    int64_t order_ns;
    byte_array buffer;
    bool failed;
    struct error *error;

    /* For work_next_started: what has been launched, and may yet be overtaken. */
    work_list queued;
    id_array vacant; /* places in `queued` */
    heap by_start;
};

struct work_cursor work_cursor_open(const struct trace *trace, int32_t rank, struct error *error);

/* In the order of work_order_ns. False at the end, and after a failure. */
bool work_next_launched(struct work_cursor *cursor);

/* In the order of their starts. */
bool work_next_started(struct work_cursor *cursor);

/* False, with the error set, if a block could not be read. */
bool work_cursor_close(struct work_cursor *cursor);

#endif
