#include "analyzer/metrics/devices.h"

#include "common/buffer.h"
#include "formats/model/walk.h"
#include "simulator/replay/device_call_walk.h"

static void cover(struct coverage *coverage, struct interval time)
{
    coverage->sum_ns += overlap_ns(time, coverage->until_ns, time.to_ns);
    coverage->until_ns = MAXIMUM(coverage->until_ns, time.to_ns);
}

struct measuring {
    const struct trace *trace;
    struct interval window;
    struct device_time *devices;
    work_visitor *visit;
    void *context;
};

static void add_work(const struct measuring *measuring, struct device_work work)
{
    const struct trace *trace = measuring->trace;
    struct device_time *device =
        &measuring->devices[trace->devices.streams.items[work.stream].device];
    if (work.time.to_ns <= measuring->window.from_ns)
        return;
    work.time = (struct interval){MAXIMUM(work.time.from_ns, measuring->window.from_ns),
                                  MINIMUM(work.time.to_ns, measuring->window.to_ns)};
    if (measuring->visit)
        measuring->visit(measuring->context, &work, device);
    cover(&device->busy, work.time);
    if (work.kind == WORK_KERNEL)
        cover(work_computes(trace, &work) ? &device->kernels : &device->collectives, work.time);
}

/* Merges the work of those ranks by its starts. */
static bool measure_ranks(const struct measuring *measuring, int32_t first, int32_t count,
                          struct error *error)
{
    struct work_cursor *cursors = allocate((size_t)count, sizeof *cursors);
    heap next = {0};
    for (int32_t i = 0; i < count; i++) {
        cursors[i] = work_cursor_open(measuring->trace, first + i, error);
        if (work_next_started(&cursors[i]))
            heap_push(&next, cursors[i].work.time.from_ns, i);
    }
    while (next.count && next.items[0].key < measuring->window.to_ns) {
        int64_t i = heap_pop(&next).value;
        add_work(measuring, cursors[i].work);
        if (work_next_started(&cursors[i]))
            heap_push(&next, cursors[i].work.time.from_ns, i);
    }
    bool read = true;
    for (int32_t i = 0; i < count; i++)
        read &= work_cursor_close(&cursors[i]);
    ARRAY_FREE(&next);
    free(cursors);
    return read;
}

struct device_time *devices_measure(const struct trace *trace, struct interval window,
                                    work_visitor *visit, void *context, struct error *error)
{
    size_t count = device_count(&trace->devices);
    struct device_time *devices = allocate(count, sizeof *devices);
    const struct coverage none = {0, window.from_ns};
    for (size_t i = 0; i < count; i++)
        devices[i] = (struct device_time){none, none, none, INT32_MAX};
    FOR_EACH (const struct device_stream, stream, &trace->devices.streams) {
        struct device_time *device = &devices[stream->device];
        if (stream->rank < device->rank)
            *device = (struct device_time){
                none, none, none, stream->rank, stream->device_name, stream->model};
    }
    /* For each rank, the last that shares a device of which it is the first user. */
    int32_t *last_sharer = allocate(trace->ranks.count, sizeof *last_sharer);
    FOR_EACH (const struct device_stream, stream, &trace->devices.streams) {
        int32_t *last = &last_sharer[devices[stream->device].rank];
        *last = MAXIMUM(*last, stream->rank);
    }
    struct measuring measuring = {trace, window, devices, visit, context};
    bool read = true;
    for (int32_t rank = 0, first = 0, last = 0; read && rank < (int32_t)trace->ranks.count;
         rank++) {
        last = MAXIMUM(last, last_sharer[rank]);
        if (last > rank)
            continue;
        read = measure_ranks(&measuring, first, rank + 1 - first, error);
        first = rank + 1;
    }
    free(last_sharer);
    if (read)
        return devices;
    free(devices);
    return NULL;
}

struct runtime_calls {
    double time_ns; /* of useful time, within the window */
    bool exist;     /* anywhere in the trace */
};

static bool measure_calls(void *state, const struct trace *trace, const struct thread *thread,
                          byte_array *sums, struct error *error)
{
    if (!thread_computes(trace, thread))
        return true;
    struct interval window = focus_window(state, thread);
    struct runtime_calls calls = {0};
    struct cursor cursor = cursor_open(trace, thread, error);
    for (struct device_call_walk walk = {0}; cursor_next(&cursor);) {
        if (walk.depth)
            calls.time_ns += (double)overlap_ns(window, cursor.burst_from_ns, cursor.step.enter_ns);
        device_call_take(&walk, trace, &cursor.step);
        calls.exist |= walk.depth > 0;
    }
    BUFFER_PUT(sums, calls);
    return cursor_close(&cursor);
}

static void add_calls(void *result, const struct thread *thread UNUSED, const void *sums)
{
    struct runtime_calls *all = result;
    all->time_ns += ((const struct runtime_calls *)sums)->time_ns;
    all->exist |= ((const struct runtime_calls *)sums)->exist;
}

bool devices_summarise(const struct trace *trace, struct totals *totals, struct run *run,
                       struct error *error)
{
    static const struct walk walk = {"measuring", .visit = measure_calls, .merge = add_calls};
    struct runtime_calls calls = {0};
    size_t count = device_count(&trace->devices);
    struct device_time *devices =
        walk_run(trace, &walk, &run->focus, sizeof run->focus, &calls, error)
            ? devices_measure(trace, run->focus.window, NULL, NULL, error)
            : NULL;
    if (!devices)
        return false;
    struct device_totals *sums = &totals->devices;
    double kernels_ns = 0;
    for (size_t i = 0; i < count; i++) {
        kernels_ns += (double)devices[i].kernels.sum_ns;
        sums->kernels_max_ns = fmax(sums->kernels_max_ns, (double)devices[i].kernels.sum_ns);
        sums->busy_max_ns = fmax(sums->busy_max_ns, (double)devices[i].busy.sum_ns);
    }
    free(devices);
    run->values[METRIC_DEVICES] = sums->count = (double)count;
    run->values[METRIC_KERNELS] = kernels_ns / 1e9;
    sums->kernels_avg_ns = kernels_ns / sums->count;
    sums->calls_ns = calls.exist ? calls.time_ns : NAN;
    lines_add(&run->notes, calls.exist ? "waiting for a device counts as computation in all but "
                                         "the host's parallel and offload efficiency"
                                       : "waiting for a device counts as computation on the host");
    return true;
}
