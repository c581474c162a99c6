#include "formats/otf2/stream_writer.h"

#define ATTACH(writer, type, attribute, value)                                                     \
    ((writer)->failed |=                                                                           \
     OTF2_AttributeList_Add##type((writer)->attributes, attribute, value) != OTF2_SUCCESS)

bool stream_writer_open(struct stream_writer *writer, OTF2_Archive *archive, int32_t rank,
                        uint32_t index, int64_t origin_ns, struct error *error)
{
    *writer = (struct stream_writer){
        archive, OTF2_Archive_GetEvtWriter(archive, archive_stream_location(rank, index)),
        .origin_ns = origin_ns};
    if (!writer->events)
        return archive_check(OTF2_ERROR_INVALID, error);
    writer->attributes = allocated(OTF2_AttributeList_New());
    return true;
}

/* Timestamps may not go back, so an event that would is written later, and says by how much. */
static OTF2_TimeStamp advance(struct stream_writer *writer, int64_t time_ns)
{
    int64_t time = time_ns - writer->origin_ns;
    writer->now = MAXIMUM(writer->now, time);
    if (time < writer->now)
        ATTACH(writer, Int64, ATTRIBUTE_DELAYED, writer->now - time);
    return (OTF2_TimeStamp)writer->now;
}

void stream_writer_add(struct stream_writer *writer, const struct device_work *work)
{
    OTF2_RegionRef region = FIRST_ROUTINE_REGION + work->name;
    if (work->kind != WORK_KERNEL)
        ATTACH(writer, Uint8, ATTRIBUTE_WORK, (uint8_t)work->kind);
    if (work->bytes)
        ATTACH(writer, Uint64, ATTRIBUTE_BYTES, work->bytes);
    if (work->launch_ns != NO_TIME)
        ATTACH(writer, Int64, ATTRIBUTE_QUEUED, work->time.from_ns - work->launch_ns);
    if (work->thread)
        ATTACH(writer, Uint32, ATTRIBUTE_LAUNCHER, work->thread);
    if (work->site)
        ATTACH(writer, StringRef, ATTRIBUTE_SITE, work->site);
    OTF2_TimeStamp start = advance(writer, work->time.from_ns);
    writer->failed |=
        OTF2_EvtWriter_Enter(writer->events, writer->attributes, start, region) != OTF2_SUCCESS;
    OTF2_TimeStamp end = advance(writer, work->time.to_ns);
    writer->failed |=
        OTF2_EvtWriter_Leave(writer->events, writer->attributes, end, region) != OTF2_SUCCESS;
}

bool stream_writer_close(struct stream_writer *writer, uint64_t *event_count, struct error *error)
{
    OTF2_EvtWriter_GetNumberOfEvents(writer->events, event_count);
    OTF2_ErrorCode code = OTF2_Archive_CloseEvtWriter(writer->archive, writer->events);
    OTF2_AttributeList_Delete(writer->attributes);
    return archive_check(writer->failed ? OTF2_ERROR_INVALID : code, error);
}
