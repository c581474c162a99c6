/* Files of release 0.1.0 have two tracks for a device: its time so far in kernels, and in kernels
 * or copies. They may be thinned, so what each gained between two samples becomes one piece. */
#include "formats/model/device_work.h"

#include <math.h>

static void add_piece(work_list *list, struct device_work piece)
{
    if (piece.time.to_ns <= piece.time.from_ns)
        return;
    if (list->count && ARRAY_LAST(list)->stream == piece.stream &&
        ARRAY_LAST(list)->kind == piece.kind && ARRAY_LAST(list)->time.to_ns == piece.time.from_ns)
        ARRAY_LAST(list)->time.to_ns = piece.time.to_ns;
    else
        ARRAY_PUSH(list, piece);
}

/* tracks[0] is that of the kernels. */
static void add_device(struct trace *trace, const struct track tracks[2], work_list *list)
{
    ARRAY(struct interval) times = {0};
    for (size_t i = 0; i < 2; i++)
        FOR_EACH (const struct sample, sample, &tracks[i].samples)
            ARRAY_PUSH(&times, (struct interval){sample->time_ns});
    ARRAY_SORT(&times, interval_by_start);
    struct device_work kernel = {
        .launch_ns = NO_TIME,
        .stream = devices_add_stream(
            trace, tracks->rank,
            (struct stream_description){"all streams", trace_text(trace, tracks->name)}),
        .name = trace_add_routine(trace, WORK_UNNAMED_KERNEL)};
    struct device_work copy = kernel;
    copy.kind = WORK_COPY;
    copy.name = trace_add_routine(trace, WORK_UNNAMED_COPY);
    for (size_t i = 1; i < times.count; i++) {
        int64_t from_ns = times.items[i - 1].from_ns, to_ns = times.items[i].from_ns, ends_ns[2];
        for (size_t j = 0; j < 2; j++) {
            int64_t gained_ns = llround(track_growth(&tracks[j], from_ns, to_ns));
            ends_ns[j] = from_ns + CLAMP(gained_ns, 0, to_ns - from_ns);
        }
        kernel.time = (struct interval){from_ns, ends_ns[0]};
        copy.time = (struct interval){ends_ns[0], ends_ns[1]};
        add_piece(list, kernel);
        add_piece(list, copy);
    }
    ARRAY_FREE(&times);
}

bool work_from_tracks(struct trace *trace, struct error *error)
{
    work_list list = {0};
    bool stored = true;
    for (size_t i = 0; stored && i + 1 < trace->tracks.count; i++) {
        const struct track *tracks = &trace->tracks.items[i];
        if (tracks[0].kind != TRACK_DEVICE_KERNELS || tracks[1].kind != TRACK_DEVICE_BUSY ||
            !tracks[0].samples.count || !tracks[1].samples.count)
            continue;
        stored = work_load(trace, tracks->rank, &list, error);
        add_device(trace, tracks, &list);
        stored = stored && work_store(trace, tracks->rank, &list, error);
    }
    ARRAY_FREE(&list);
    trace_drop_tracks(trace, 1U << TRACK_DEVICE_KERNELS | 1U << TRACK_DEVICE_BUSY);
    return stored;
}
