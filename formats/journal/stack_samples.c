#include "formats/journal/stack_samples.h"

#include "common/files.h"
#include "formats/model/number.h"

static bool fetch(struct sample_reader *reader)
{
    enum { PADDING = 2 * NUMBER_BYTES };
    struct journal_extent extent = reader->thread->sample_extents.items[reader->next_extent++];
    reader->buffer.count = reader->at = 0;
    ARRAY_EXTEND(&reader->buffer, (size_t)extent.size + PADDING);
    reader->buffer.count = extent.size;
    reader->ticks = reader->thread->tail.begin_ticks;
    return file_read_at(reader->journal->fd, reader->buffer.items, extent.size, extent.offset);
}

bool sample_reader_next(struct sample_reader *reader)
{
    while (!reader->damaged && reader->at == reader->buffer.count) {
        if (reader->next_extent == reader->thread->sample_extents.count)
            return false;
        reader->damaged = !fetch(reader);
    }
    if (reader->damaged)
        return false;
    const uint8_t *at = reader->buffer.items + reader->at;
    reader->ticks += number_get(&at);
    uint64_t site = number_get(&at);
    reader->at = (size_t)(at - reader->buffer.items);
    reader->clock.journal = reader->journal;
    reader->sample =
        (struct stack_sample){journal_time_ns(&reader->clock, reader->ticks), (uint32_t)site, 0};
    reader->damaged = reader->at > reader->buffer.count || site >= reader->journal->site_count;
    return !reader->damaged;
}
