#include "formats/otf2/devices.h"

#include "common/text.h"
#include "formats/otf2/decoding.h"

#include <inttypes.h>

typedef ARRAY(struct interval) interval_list;

struct device {
    const struct layout *layout;
    interval_list kernels, all;
    size_t most;
    int64_t kernel_since_ns, transfer_since_ns;
    uint32_t kernel_depth, transfers;
    bool full;
};

static OTF2_CallbackCode add_interval(struct device *device, int64_t from_ns, OTF2_TimeStamp ticks,
                                      bool is_kernel)
{
    struct interval time = {from_ns, MAXIMUM(from_ns, layout_time_ns(device->layout, ticks))};
    time.to_ns = MINIMUM(time.to_ns, MAX_TIME_NS);
    device->full = device->all.count >= device->most || !ARRAY_PUSH(&device->all, time) ||
                   (is_kernel && !ARRAY_PUSH(&device->kernels, time));
    return device->full ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

/* Score-P can fill the gaps between kernels with an artificial region. */
static bool is_kernel(const struct device *device, OTF2_RegionRef region)
{
    const struct definition *definition =
        catalogue_find(&device->layout->catalogue, DEFINES_REGION, region);
    return definition && definition->value != OTF2_REGION_ROLE_ARTIFICIAL;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    struct device *device = context;
    if (is_kernel(device, region) && device->kernel_depth++ == 0)
        device->kernel_since_ns = layout_time_ns(device->layout, ticks);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    struct device *device = context;
    return is_kernel(device, region) && device->kernel_depth && --device->kernel_depth == 0
               ? add_interval(device, device->kernel_since_ns, ticks, true)
               : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_copy(EVENT, OTF2_RmaWinRef window UNUSED, uint32_t target UNUSED,
                                 uint64_t bytes UNUSED, uint64_t id UNUSED)
{
    struct device *device = context;
    if (device->transfers++ == 0)
        device->transfer_since_ns = layout_time_ns(device->layout, ticks);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_copied(EVENT, OTF2_RmaWinRef window UNUSED, uint64_t id UNUSED)
{
    struct device *device = context;
    return device->transfers && --device->transfers == 0
               ? add_interval(device, device->transfer_since_ns, ticks, false)
               : OTF2_CALLBACK_SUCCESS;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct interval *)a)->from_ns, ((const struct interval *)b)->from_ns);
}

/* The time that the intervals cover together. */
static bool add_track(const struct layout *layout, struct trace *trace, enum track_kind kind,
                      const struct stream *stream, interval_list *list, size_t most)
{
    struct track *track = trace_add_track(trace, kind, stream->rank,
                                          names_text(&layout->device_names, stream->device));
    int64_t sum_ns = 0;
    ARRAY_SORT(list, by_start);
    bool added =
        track &&
        track_add(track,
                  (struct sample){list->count ? list->items[0].from_ns : trace->span.from_ns, 0});
    for (size_t i = 0; added && i < list->count;) {
        struct interval time = list->items[i];
        for (; i < list->count && list->items[i].from_ns <= time.to_ns; i++)
            time.to_ns = MAXIMUM(time.to_ns, list->items[i].to_ns);
        added = track_add(track, (struct sample){time.from_ns, sum_ns});
        sum_ns = MINIMUM(sum_ns + (time.to_ns - time.from_ns), MAX_TIME_NS);
        added = added && track_add(track, (struct sample){time.to_ns, sum_ns});
    }
    if (added)
        track_thin(track, most);
    list->count = 0;
    return added;
}

static bool read_all(const struct layout *layout, stream_reader *read, const void *archive,
                     OTF2_EvtReaderCallbacks *callbacks, struct trace *trace)
{
    size_t room = trace_memory_share(trace) / sizeof(struct sample);
    struct device device = {.layout = layout, .most = room / 4};
    bool added = true;
    for (const struct stream *stream = layout->streams.items;
         added && stream < ARRAY_END(&layout->streams); stream++) {
        device.kernel_depth = device.transfers = 0;
        if (!read(archive, stream->location, callbacks, &device)) {
            TRACE_DAMAGE(trace, "the devices are left out: stream %" PRIu64 " of rank %d %s",
                         stream->location, stream->rank,
                         device.full ? "has more kernels than --memory allows"
                                     : "is missing or damaged");
            trace_drop_tracks(trace, 1U << TRACK_DEVICE_KERNELS | 1U << TRACK_DEVICE_BUSY);
            break;
        }
        if (stream + 1 == ARRAY_END(&layout->streams) || stream[1].rank != stream->rank ||
            stream[1].device != stream->device)
            added = add_track(layout, trace, TRACK_DEVICE_KERNELS, stream, &device.kernels,
                              room / 8 / layout->streams.count) &&
                    add_track(layout, trace, TRACK_DEVICE_BUSY, stream, &device.all,
                              room / 8 / layout->streams.count);
    }
    ARRAY_FREE(&device.kernels);
    ARRAY_FREE(&device.all);
    return added;
}

bool devices_read(const struct layout *layout, stream_reader *read, const void *archive,
                  struct trace *trace, struct error *error)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    if (!callbacks)
        return FAIL_MEMORY(error);
    ON(Enter, on_enter);
    ON(Leave, on_leave);
    ON(RmaPut, on_copy);
    ON(RmaGet, on_copy);
    ON(RmaOpCompleteBlocking, on_copied);
    ON(RmaOpCompleteNonBlocking, on_copied);
    bool added = read_all(layout, read, archive, callbacks, trace);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    return added || FAIL_MEMORY(error);
}
