#include "formats/otf2/devices.h"

#include "formats/otf2/decoder_internal.h"

#include <inttypes.h>

typedef ARRAY(struct interval) interval_list;

struct device {
    const struct definitions *definitions;
    interval_list kernels, all; /* the second has the copies too */
    size_t most;                /* intervals that --memory allows */
    int64_t kernel_since_ns, transfer_since_ns;
    uint32_t kernel_depth, transfers;
    bool full;
};

static OTF2_CallbackCode add_interval(struct device *device, int64_t from_ns, OTF2_TimeStamp ticks,
                                      bool is_kernel)
{
    struct interval time = {from_ns,
                            MAXIMUM(from_ns, definitions_time_ns(device->definitions, ticks))};
    time.to_ns = MINIMUM(time.to_ns, MAX_TIME_NS);
    device->full = device->all.count >= device->most;
    if (device->full)
        return OTF2_CALLBACK_INTERRUPT;
    ARRAY_PUSH(&device->all, time);
    if (is_kernel)
        ARRAY_PUSH(&device->kernels, time);
    return OTF2_CALLBACK_SUCCESS;
}

/* Every region on a stream is a kernel, except the artificial one with which Score-P fills gaps. */
static bool is_kernel(const struct device *device, OTF2_RegionRef region)
{
    const struct raw_definition *definition =
        raw_definitions_find(&device->definitions->raw, DEFINES_REGION, region);
    return definition && definition->value != OTF2_REGION_ROLE_ARTIFICIAL;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    struct device *device = context;
    if (is_kernel(device, region) && device->kernel_depth++ == 0)
        device->kernel_since_ns = definitions_time_ns(device->definitions, ticks);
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
        device->transfer_since_ns = definitions_time_ns(device->definitions, ticks);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_copied(EVENT, OTF2_RmaWinRef window UNUSED, uint64_t id UNUSED)
{
    struct device *device = context;
    return device->transfers && --device->transfers == 0
               ? add_interval(device, device->transfer_since_ns, ticks, false)
               : OTF2_CALLBACK_SUCCESS;
}

/* Adds a track of the time that the intervals have covered so far, and empties the list. */
static void add_track(const struct definitions *definitions, struct trace *trace,
                      enum track_kind kind, const struct stream *stream, interval_list *list,
                      size_t most)
{
    struct track *track = trace_add_track(trace, kind, stream->rank,
                                          names_text(&definitions->device_names, stream->device));
    int64_t sum_ns = 0;
    ARRAY_SORT(list, interval_by_start);
    track_add(track,
              (struct sample){list->count ? list->items[0].from_ns : trace->span.from_ns, 0});
    for (size_t i = 0; i < list->count;) {
        struct interval time = list->items[i];
        for (; i < list->count && list->items[i].from_ns <= time.to_ns; i++)
            time.to_ns = MAXIMUM(time.to_ns, list->items[i].to_ns);
        track_add(track, (struct sample){time.from_ns, sum_ns});
        sum_ns = MINIMUM(sum_ns + (time.to_ns - time.from_ns), MAX_TIME_NS);
        track_add(track, (struct sample){time.to_ns, sum_ns});
    }
    track_thin(track, most);
    list->count = 0;
}

void devices_read(const struct definitions *definitions, stream_reader *read, const void *archive,
                  struct trace *trace)
{
    OTF2_EvtReaderCallbacks *callbacks = allocated(OTF2_EvtReaderCallbacks_New());
    ON(Enter, on_enter);
    ON(Leave, on_leave);
    ON(RmaPut, on_copy);
    ON(RmaGet, on_copy);
    ON(RmaOpCompleteBlocking, on_copied);
    ON(RmaOpCompleteNonBlocking, on_copied);

    size_t room = trace_memory_share(trace) / sizeof(struct sample);
    struct device device = {.definitions = definitions, .most = room / 4};
    FOR_EACH (const struct stream, stream, &definitions->streams) {
        device.kernel_depth = device.transfers = 0;
        if (!read(archive, stream->location, callbacks, &device)) {
            TRACE_DAMAGE(trace, "the devices are left out: stream %" PRIu64 " of rank %d %s",
                         stream->location, stream->rank,
                         device.full ? "has more kernels than --memory allows"
                                     : "is missing or damaged");
            trace_drop_tracks(trace, 1U << TRACK_DEVICE_KERNELS | 1U << TRACK_DEVICE_BUSY);
            break;
        }
        if (stream + 1 == ARRAY_END(&definitions->streams) || stream[1].rank != stream->rank ||
            stream[1].device != stream->device) {
            size_t most = room / 8 / definitions->streams.count;
            add_track(definitions, trace, TRACK_DEVICE_KERNELS, stream, &device.kernels, most);
            add_track(definitions, trace, TRACK_DEVICE_BUSY, stream, &device.all, most);
        }
    }
    ARRAY_FREE(&device.kernels);
    ARRAY_FREE(&device.all);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
}
