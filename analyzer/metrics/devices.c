#include "analyzer/metrics/devices.h"

#include "common/buffer.h"
#include "common/text.h"
#include "formats/model/walk.h"
#include "simulator/replay/device_call_walk.h"

#define TO_NO_DEVICE                                                                               \
    "no work to a device. A device that is never used is not in the trace, nor in its factors"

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
    coverage_add(&device->busy, work.time);
    if (work.kind == WORK_KERNEL)
        coverage_add(work_computes(trace, &work) ? &device->kernels : &device->collectives,
                     work.time);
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

static void find_waiting(struct device_time *devices, size_t count)
{
    int64_t least_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        if (devices[i].collectives.sum_ns)
            least_ns = MINIMUM(least_ns, devices[i].collectives.sum_ns);
    for (size_t i = 0; i < count; i++)
        devices[i].waiting_ns = MAXIMUM(devices[i].collectives.sum_ns - least_ns, 0);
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
        devices[stream->device].is_shared |= stream->rank != devices[stream->device].rank;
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
    find_waiting(devices, count);
    if (read)
        return devices;
    free(devices);
    return NULL;
}

struct runtime_calls {
    double time_ns;    /* of useful time, within the window */
    double polling_ns; /* in polls, and between two of them */
    double launches;   /* of kernels, anywhere in the trace */
    bool exist;        /* anywhere in the trace */
};

static bool measure_calls(void *state, const struct trace *trace, const struct thread *thread,
                          byte_array *sums, struct error *error)
{
    if (!thread_computes(trace, thread))
        return true;
    struct interval window = focus_window(state, thread);
    struct runtime_calls calls = {0};
    struct cursor cursor = cursor_open(trace, thread, error);
    struct device_call_walk walk = {0};
    for (enum device_call last = DEVICE_CALL_NONE; cursor_next(&cursor);) {
        double length_ns = (double)overlap_ns(window, cursor.burst_from_ns, cursor.step.enter_ns);
        calls.time_ns += walk.depth ? length_ns : 0;
        device_call_take(&walk, trace, &cursor.step);
        calls.exist |= walk.depth > 0;
        enum device_call call = trace->routines.items[cursor.step.routine].device_call;
        calls.polling_ns += last == DEVICE_CALL_POLL && call == DEVICE_CALL_POLL ? length_ns : 0;
        calls.launches +=
            call == DEVICE_CALL_LAUNCH && cursor.step.kind == STEP_ENTER && walk.depth == 1;
        last = call;
    }
    BUFFER_PUT(sums, calls);
    return cursor_close(&cursor);
}

static void add_calls(void *result, const struct thread *thread UNUSED, const void *sums)
{
    struct runtime_calls *all = result;
    all->time_ns += ((const struct runtime_calls *)sums)->time_ns;
    all->polling_ns += ((const struct runtime_calls *)sums)->polling_ns;
    all->launches += ((const struct runtime_calls *)sums)->launches;
    all->exist |= ((const struct runtime_calls *)sums)->exist;
}

static const char *replay_gap(const struct trace *trace, const struct device_time *devices,
                              double polling_share)
{
    const double notable_share = 0.1;
    double all = 0, launched = 0, by_others = 0;
    FOR_EACH (const struct stored_work, work, &trace->devices.ranks) {
        all += (double)work->count;
        launched += (double)work->launched;
        by_others += (double)work->by_other_threads;
    }
    bool is_shared = false;
    for (size_t i = 0; i < device_count(&trace->devices); i++)
        is_shared |= devices[i].is_shared;
    return launched < all / 2 ? "the trace does not say which calls launched the devices' work"
           : by_others > notable_share * all
               ? "other threads than the main one launch work, and the replay does not follow them"
           : polling_share > notable_share
               ? "the host polls for its device, which the replay takes for fixed work"
           : is_shared ? "ranks share a device, and the replay keeps their waiting for it as it was"
                       : NULL;
}

/* A few may have failed, or been captured for a graph that never ran. */
static void check_launches(const struct trace *trace, double launches, struct run *run)
{
    double kernels = 0;
    FOR_EACH (const struct stored_work, work, &trace->devices.ranks)
        kernels += (double)work->kernels;
    if (launches > 1.1 * kernels + 4 && !(trace->flags & TRACE_CUT_OUT))
        lines_add(
            &run->warnings,
            "the trace has %.0f launches and only %.0f kernel%s, so the devices may have been "
            "busier than it shows",
            launches, kernels, plural((size_t)kernels));
}

static void note_ranks_without(const struct trace *trace, struct run *run)
{
    size_t first = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        if (rank_is_present(trace, rank) && !trace->devices.ranks.items[rank].streams &&
            !run->ranks_without_devices++)
            first = rank;
    if (run->ranks_without_devices > 1)
        lines_add(&run->notes, "rank %zu and %zu more give " TO_NO_DEVICE, first,
                  run->ranks_without_devices - 1);
    else if (run->ranks_without_devices)
        lines_add(&run->notes, "rank %zu gives " TO_NO_DEVICE, first);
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
    run->device_replay_gap = replay_gap(
        trace, devices, calls.polling_ns / totals->runtime_ns / (double)trace->ranks.count);
    free(devices);
    check_launches(trace, calls.launches, run);
    run->values[METRIC_DEVICES] = sums->count = (double)count;
    run->values[METRIC_KERNELS] = kernels_ns / 1e9;
    sums->kernels_avg_ns = kernels_ns / sums->count;
    sums->calls_ns = calls.exist ? calls.time_ns : NAN;
    lines_add(&run->notes, calls.exist ? "waiting for a device counts as computation in all but "
                                         "the host's parallel and offload efficiency. Beside a "
                                         "busy device, those two may be low without a fault"
                                       : "waiting for a device counts as computation on the host");
    note_ranks_without(trace, run);
    return true;
}
