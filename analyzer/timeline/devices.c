/* The row of a device, from its tracks of the time in kernels, and in kernels or copies. */
#include "analyzer/timeline/making.h"

bool track_is_device(const struct trace *trace, const struct track *track)
{
    return track->kind == TRACK_DEVICE_KERNELS && track + 1 < ARRAY_END(&trace->tracks) &&
           track[1].kind == TRACK_DEVICE_BUSY && track->samples.count && track[1].samples.count;
}

/* Of that time, which counts from the trace's start: the shares of kernels, and of copies alone. */
static void shares_of(const struct making *making, const struct track *kernels,
                      struct interval time, double shares[2])
{
    time = interval_shifted(time, making->trace->span.from_ns);
    for (size_t i = 0; i < 2; i++)
        shares[i] = track_growth(&kernels[i], time.from_ns, time.to_ns) / (double)interval_ns(time);
    shares[1] -= shares[0];
}

static uint32_t device_activity(struct making *making, enum activity_kind kind, const char *name)
{
    return activity_add(
        making, (struct activity){names_add(&making->timeline->texts, name), (uint8_t)kind});
}

/* Where a track has been thinned, all that is known is that the device worked at times. */
static void add_event(struct making *making, struct timeline_row *row, const struct track *kernels,
                      struct interval time)
{
    double shares[2];
    shares_of(making, kernels, time, shares);
    bool copies = shares[1] > shares[0];
    if (!(shares[copies] > 1e-6))
        return;
    const char *name = shares[copies] < 0.999 ? "busy at times" : copies ? "copy" : "kernel";
    struct event_shape shape = {
        .activity_id = device_activity(making, copies ? ACTIVITY_COPY : ACTIVITY_KERNEL, name),
        .calls = 1};
    shape.activity = making->timeline->activities.items[shape.activity_id];
    ARRAY_PUSH(&row->events,
               (struct timeline_event){time, names_add_bytes(&making->timeline->shapes, &shape,
                                                             event_shape_size(&shape))});
}

void devices_fill(struct making *making, struct timeline_row *row, const struct track *kernels)
{
    const struct timeline *timeline = making->timeline;
    const uint32_t activities[] = {device_activity(making, ACTIVITY_KERNEL, "kernel"),
                                   device_activity(making, ACTIVITY_COPY, "copy")};
    for (const int64_t *bound = timeline->bounds_ns.items;
         bound + 1 < ARRAY_END(&timeline->bounds_ns); bound++) {
        double shares[2];
        shares_of(making, kernels, (struct interval){bound[0], bound[1]}, shares);
        for (size_t i = 0; i < 2; i++)
            if (shares[i] > 1e-6)
                ARRAY_PUSH(&row->parts,
                           (struct slice_part){activities[i], (float)fmin(shares[i], 1)});
        ARRAY_PUSH(&row->slice_ends, (uint32_t)row->parts.count);
    }
    /* What the device does can change only at a sample of one of the tracks. */
    span_list times = {0};
    for (size_t i = 0; i < 2; i++)
        FOR_EACH (const struct sample, sample, &kernels[i].samples)
            ARRAY_PUSH(&times, (struct interval){sample->time_ns});
    ARRAY_SORT(&times, interval_by_start);
    for (size_t i = 1; i < times.count; i++) {
        struct interval time = {times.items[i - 1].from_ns, times.items[i].from_ns};
        if (interval_ns(time) > 0 && spans_meet(making->held.items, making->held.count, time))
            add_event(making, row, kernels, interval_shifted(time, -making->trace->span.from_ns));
    }
    ARRAY_FREE(&times);
}
