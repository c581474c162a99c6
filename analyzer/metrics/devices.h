/* How the devices of a run spent the window, and how long the host was in their runtime. */
#ifndef ANALYZER_METRICS_DEVICES_H
#define ANALYZER_METRICS_DEVICES_H

#include "analyzer/metrics/factors.h"
#include "formats/model/device_work.h"

/* The time that some work covers, with its streams merged. */
struct coverage {
    int64_t sum_ns, until_ns;
};

/* The work must come in the order of its starts. */
static inline void coverage_add(struct coverage *coverage, struct interval time)
{
    coverage->sum_ns += overlap_ns(time, coverage->until_ns, time.to_ns);
    coverage->until_ns = MAXIMUM(coverage->until_ns, time.to_ns);
}

struct device_time {
    struct coverage kernels;     /* that compute */
    struct coverage busy;        /* all work */
    struct coverage collectives; /* kernels that only move data */
    int32_t rank;                /* the first that uses it */
    uint32_t name, model;        /* ids in trace.texts */
    bool is_shared;
    /* In its collectives a device also waits for the others. That is taken to be all the time that
     * it has there beyond the device with the least. */
    int64_t waiting_ns;
};

/* Sees each piece of work that meets the window, cut to it, before `device` has counted it. Those
 * of one device come in the order of their starts. */
typedef void work_visitor(void *context, const struct device_work *work,
                          const struct device_time *device);

/* Gives an item for each device, which the caller frees; or NULL if it fails. `visit` may be NULL.
 */
struct device_time *devices_measure(const struct trace *trace, struct interval window,
                                    work_visitor *visit, void *context, struct error *error);

/* Fills totals->devices, and the metrics that are no factors. The run has its focus. */
bool devices_summarise(const struct trace *trace, struct totals *totals, struct run *run,
                       struct error *error);

#endif
