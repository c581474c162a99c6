#include "formats/otf2/devices.h"

#include "common/text.h"
#include "formats/model/device_work.h"
#include "formats/model/partition.h"
#include "formats/otf2/decoder_internal.h"

enum { MODEL, ADDRESS };

/* Maps (location group, MODEL or ADDRESS) to the id of the string + 1. */
static struct map device_properties(const struct raw_definitions *raw)
{
    struct map found = {0};
    FOR_EACH (const struct raw_definition, property, &raw->of[DEFINES_RANK_PROPERTY]) {
        const char *name = raw_definitions_string(raw, property->name);
        bool is_model = strcmp(name, EXTENSION_DEVICE_MODEL) == 0;
        if (property->type == OTF2_TYPE_STRING &&
            (is_model || strcmp(name, EXTENSION_DEVICE_ADDRESS) == 0))
            map_put(&found, property->id, is_model ? MODEL : ADDRESS, property->value + 1);
    }
    return found;
}

/* Score-P names a stream as in CUDA[DEVICE:STREAM]. Its location group is its rank's process, or a
 * context that this process created. Our own groups are devices, and have their properties. */
static struct stream_description describe(const struct raw_definitions *raw,
                                          const struct map *properties,
                                          const struct raw_definition *location, char device[64])
{
    const char *name = raw_definitions_string(raw, location->name);
    uint64_t model = map_get(properties, location->value, MODEL),
             address = map_get(properties, location->value, ADDRESS);
    const struct raw_definition *group =
        raw_definitions_find(raw, DEFINES_PROCESS, location->value);
    if (model && address && group)
        return (struct stream_description){name, raw_definitions_string(raw, group->name),
                                           raw_definitions_string(raw, model - 1),
                                           raw_definitions_string(raw, address - 1)};
    text_print(device, 64, "%.*s", (int)strcspn(name, ":"), name);
    if (strchr(device, '['))
        *strchr(device, '[') = ' ';
    return (struct stream_description){name, device};
}

void devices_define(struct definitions *definitions, struct trace *trace,
                    const struct id_table *rank_of_process)
{
    const struct raw_definitions *raw = &definitions->raw;
    struct map properties = device_properties(raw);
    FOR_EACH (const struct raw_definition, location, &raw->of[DEFINES_LOCATION]) {
        if (location->type != OTF2_LOCATION_TYPE_ACCELERATOR_STREAM)
            continue;
        const struct raw_definition *group =
            raw_definitions_find(raw, DEFINES_PROCESS, location->value);
        uint32_t rank = id_table_get(rank_of_process, (uint32_t)location->value);
        if (rank == NO_ID && group)
            rank = id_table_get(rank_of_process, (uint32_t)group->other);
        char device[64];
        struct stream_description stream = describe(raw, &properties, location, device);
        /* Score-P defines streams on devices that the program only looked at. */
        if (rank == NO_ID || (!location->other && !stream.model))
            continue;
        devices_add_stream(trace, (int32_t)rank, stream);
        ARRAY_PUSH(&definitions->streams, location->id);
    }
    map_free(&properties);
}

struct reading {
    const struct definitions *definitions;
    struct trace *trace;
    bool is_own;
    uint32_t copy_names[2]; /* to the device and to the host */
    work_list list;         /* of the rank */
    uint32_t stream;
    struct device_work entered; /* the outermost region that is open */
    uint32_t depth;
    ARRAY(struct open_copy {
        uint64_t id;
        struct device_work work;
    }) copies;
};

static OTF2_CallbackCode add_work(struct reading *reading, struct device_work work, int64_t end_ns)
{
    work.time.to_ns = end_ns;
    return work_list_add(reading->trace, &reading->list, &work) ? OTF2_CALLBACK_SUCCESS
                                                                : OTF2_CALLBACK_INTERRUPT;
}

/* The routine of a region that is work, or NO_ID. Score-P fills gaps with an artificial one. */
static uint32_t work_name(const struct reading *reading, OTF2_RegionRef region)
{
    const struct definitions *definitions = reading->definitions;
    const struct raw_definition *definition =
        raw_definitions_find(&definitions->raw, DEFINES_REGION, region);
    uint32_t index = id_table_get(&definitions->regions, region);
    return definition && index != NO_ID && definition->value != OTF2_REGION_ROLE_ARTIFICIAL
               ? definitions->mapped_regions.items[index].routine
               : NO_ID;
}

/* Gives the event's true time, and sets what else its attributes say about the work. */
static int64_t read_attributes(const struct reading *reading, OTF2_TimeStamp ticks,
                               OTF2_AttributeList *attributes, struct device_work *work)
{
    const struct definitions *definitions = reading->definitions;
    int64_t time_ns = definitions_time_ns(definitions, ticks), queued_ns = NO_TIME;
    for (uint32_t left = reading->is_own ? OTF2_AttributeList_GetNumberOfElements(attributes) : 0;
         left > 0; left--) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_PopAttribute(attributes, &id, &type, &value);
        uint32_t which = id_table_get(&definitions->attributes, id);
        if (which == NO_ID || type != extension_attributes[which].type)
            continue;
        if (which == ATTRIBUTE_DELAYED)
            time_ns -= CLAMP(value.int64, 0, MAX_SPAN_NS);
        else if (which == ATTRIBUTE_QUEUED)
            queued_ns = CLAMP(value.int64, -MAX_SPAN_NS, MAX_SPAN_NS);
        else if (which == ATTRIBUTE_WORK && value.uint8 < WORK_KINDS)
            work->kind = value.uint8;
        else if (which == ATTRIBUTE_BYTES)
            work->bytes = value.uint64;
        else if (which == ATTRIBUTE_LAUNCHER)
            work->thread = value.uint32;
        else if (which == ATTRIBUTE_SITE &&
                 id_table_get(&definitions->sites, value.stringRef) != NO_ID)
            work->site = id_table_get(&definitions->sites, value.stringRef);
    }
    if (queued_ns != NO_TIME)
        work->launch_ns = time_ns - queued_ns;
    return time_ns;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    struct reading *reading = context;
    struct device_work work = {
        .launch_ns = NO_TIME, .stream = reading->stream, .name = work_name(reading, region)};
    if (work.name != NO_ID && reading->depth++ == 0) {
        work.time.from_ns = read_attributes(reading, ticks, attributes, &work);
        reading->entered = work;
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    struct reading *reading = context;
    if (work_name(reading, region) == NO_ID || !reading->depth || --reading->depth > 0)
        return OTF2_CALLBACK_SUCCESS;
    return add_work(reading, reading->entered,
                    read_attributes(reading, ticks, attributes, &(struct device_work){0}));
}

static OTF2_CallbackCode begin_copy(struct reading *reading, OTF2_TimeStamp ticks, bool to_host,
                                    uint64_t bytes, uint64_t id)
{
    struct device_work work = {.launch_ns = NO_TIME,
                               .time.from_ns = definitions_time_ns(reading->definitions, ticks),
                               .bytes = bytes,
                               .stream = reading->stream,
                               .name = reading->copy_names[to_host],
                               .kind = WORK_COPY};
    if (reading->copies.count == MAX_NESTING)
        return OTF2_CALLBACK_INTERRUPT;
    ARRAY_PUSH(&reading->copies, (struct open_copy){id, work});
    return OTF2_CALLBACK_SUCCESS;
}

/* In Score-P's archives a copy is a one-sided access by the stream to the host. */
static OTF2_CallbackCode on_put(EVENT, OTF2_RmaWinRef window UNUSED, uint32_t target UNUSED,
                                uint64_t bytes, uint64_t id)
{
    return begin_copy(context, ticks, true, bytes, id);
}

static OTF2_CallbackCode on_get(EVENT, OTF2_RmaWinRef window UNUSED, uint32_t target UNUSED,
                                uint64_t bytes, uint64_t id)
{
    return begin_copy(context, ticks, false, bytes, id);
}

/* Ends the latest open copy with that id, or else the oldest. */
static OTF2_CallbackCode on_copied(EVENT, OTF2_RmaWinRef window UNUSED, uint64_t id)
{
    struct reading *reading = context;
    if (!reading->copies.count)
        return OTF2_CALLBACK_SUCCESS;
    struct open_copy *copy = ARRAY_LAST(&reading->copies);
    while (copy > reading->copies.items && copy->id != id)
        copy--;
    struct device_work work = copy->work;
    *copy = reading->copies.items[--reading->copies.count];
    return add_work(reading, work, definitions_time_ns(reading->definitions, ticks));
}

static OTF2_EvtReaderCallbacks *stream_callbacks(void)
{
    OTF2_EvtReaderCallbacks *callbacks = allocated(OTF2_EvtReaderCallbacks_New());
    ON(Enter, on_enter);
    ON(Leave, on_leave);
    ON(RmaPut, on_put);
    ON(RmaGet, on_get);
    ON(RmaOpCompleteBlocking, on_copied);
    ON(RmaOpCompleteNonBlocking, on_copied);
    return callbacks;
}

bool devices_read(const struct definitions *definitions, stream_reader *read, const void *archive,
                  bool is_own, struct trace *trace, struct error *error)
{
    if (!trace_has_devices(trace))
        return true;
    struct reading reading = {definitions, trace, is_own};
    for (size_t i = 0; !is_own && i < COUNT_OF(reading.copy_names); i++)
        reading.copy_names[i] =
            trace_add_routine(trace, i ? WORK_COPY_TO_HOST : WORK_COPY_TO_DEVICE);
    OTF2_EvtReaderCallbacks *callbacks = stream_callbacks();
    uint32_t *order = devices_streams_by_rank(trace), *next = order,
             *next_thread = trace_link_threads(trace);
    bool stored = true;
    for (int32_t rank = 0; stored && rank < (int32_t)trace->ranks.count; rank++) {
        struct stored_work *work = &trace->devices.ranks.items[rank];
        for (uint32_t i = 0; partition_owns(trace, rank) && !work->loss && i < work->streams; i++) {
            reading.stream = next[i];
            reading.copies.count = reading.depth = 0;
            if (!read(archive, definitions->streams.items[next[i]], callbacks, &reading) &&
                !work->loss)
                work->loss = WORK_DAMAGED;
        }
        next += work->streams;
        stored = (is_own || work_guess_launches(trace, rank, next_thread, &reading.list, error)) &&
                 work_store(trace, rank, &reading.list, error);
    }
    free(order);
    free(next_thread);
    ARRAY_FREE(&reading.list);
    ARRAY_FREE(&reading.copies);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    return stored && work_settle(trace, error);
}
