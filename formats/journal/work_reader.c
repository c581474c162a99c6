#include "formats/journal/work_reader.h"

#include "common/files.h"
#include "common/progress.h"
#include "formats/journal/work_codec.h"

static bool fetch(struct work_reader *reader, struct journal_extent extent)
{
    reader->buffer.count = reader->at = 0;
    ARRAY_EXTEND(&reader->buffer, (size_t)extent.size + JOURNAL_WORK_MOST_BYTES);
    reader->buffer.count = extent.size;
    reader->last_ticks = reader->journal->threads.items[0].tail.begin_ticks;
    progress_add(extent.size);
    return file_read_at(reader->journal->fd, reader->buffer.items, extent.size, extent.offset);
}

static bool is_valid(const struct journal *journal, const struct journal_work *work)
{
    return work->kind < WORK_KINDS && work->routine < journal->routines.count &&
           work->site < journal->site_count && work->thread < journal->threads.count &&
           work->launch_ticks <= work->start_ticks && work->start_ticks <= work->end_ticks &&
           work->start_ticks >= journal->threads.items[0].tail.begin_ticks;
}

bool work_reader_next(struct work_reader *reader)
{
    const struct journal *journal = reader->journal;
    const struct journal_device_stream *stream = &journal->device_streams.items[reader->stream];
    while (!reader->damaged && reader->at == reader->buffer.count) {
        if (reader->next_extent == stream->extents.count)
            return false;
        reader->damaged = !fetch(reader, stream->extents.items[reader->next_extent++]);
    }
    if (reader->damaged)
        return false;
    const uint8_t *at = reader->buffer.items + reader->at;
    struct journal_work work = journal_work_get(&at, reader->last_ticks);
    reader->at = (size_t)(at - reader->buffer.items);
    reader->last_ticks = work.start_ticks;
    reader->damaged = reader->at > reader->buffer.count || !is_valid(journal, &work);
    reader->clock.journal = journal;
    reader->work = (struct device_work){.launch_ns = NO_TIME,
                                        .bytes = work.bytes,
                                        .name = work.routine,
                                        .site = work.site,
                                        .thread = work.thread,
                                        .kind = work.kind};
    if (work.launch_ticks)
        reader->work.launch_ns = journal_time_ns(&reader->clock, work.launch_ticks);
    reader->work.time.from_ns = journal_time_ns(&reader->clock, work.start_ticks);
    reader->work.time.to_ns = journal_time_ns(&reader->clock, work.end_ticks);
    return !reader->damaged;
}
