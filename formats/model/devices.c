#include "formats/model/device_work.h"

static uint32_t text_id(struct trace *trace, const char *text)
{
    return names_add(&trace->texts, text ? text : "");
}

uint32_t devices_add_stream(struct trace *trace, int32_t rank, struct stream_description stream)
{
    struct devices *devices = &trace->devices;
    ARRAY_EXTEND(&devices->ranks, trace->ranks.count);
    struct device_stream added = {.rank = rank, .index = devices->ranks.items[rank].streams++};
    added.name = text_id(trace, stream.name);
    added.device_name = text_id(trace, stream.device_name);
    added.model = text_id(trace, stream.model);
    added.address = text_id(trace, stream.address);
    /* A device's number says nothing about other ranks, as each may be shown other devices. */
    uint32_t node = trace->ranks.items[rank].texts[TEXT_NODE];
    const uint32_t identity[] = {added.address ? node : 0,
                                 added.address && node ? NO_ID : (uint32_t)rank, added.address,
                                 added.address ? 0 : added.device_name};
    added.device = names_add_bytes(&devices->identities, identity, sizeof identity);
    ARRAY_PUSH(&devices->streams, added);
    return (uint32_t)devices->streams.count - 1;
}

uint32_t *devices_streams_by_rank(const struct trace *trace)
{
    const struct devices *devices = &trace->devices;
    uint32_t *order = allocate(devices->streams.count, sizeof *order),
             *first = allocate(devices->ranks.count, sizeof *first);
    for (size_t rank = 1; rank < devices->ranks.count; rank++)
        first[rank] = first[rank - 1] + devices->ranks.items[rank - 1].streams;
    for (uint32_t id = 0; id < devices->streams.count; id++)
        order[first[devices->streams.items[id].rank] + devices->streams.items[id].index] = id;
    free(first);
    return order;
}

void devices_clear(struct trace *trace)
{
    struct devices *devices = &trace->devices;
    for (size_t rank = 0; rank < devices->ranks.count; rank++)
        work_clear(trace, (int32_t)rank);
    ARRAY_FREE(&devices->ranks);
    ARRAY_FREE(&devices->streams);
    names_free(&devices->identities);
    *devices = (struct devices){0};
}
