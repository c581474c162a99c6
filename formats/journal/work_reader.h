/* Reads the kernels, copies and memsets of one device stream of a journal. */
#ifndef FORMATS_JOURNAL_WORK_READER_H
#define FORMATS_JOURNAL_WORK_READER_H

#include "formats/journal/reader.h"
#include "formats/model/device_work.h"

/* Start with {journal, stream}, and free `buffer` at the end. */
struct work_reader {
    const struct journal *journal;
    uint32_t stream;
    struct device_work work; /* in nanoseconds, and with the journal's own ids */
    bool damaged;

    struct journal_clock clock;
    size_t next_extent, at;
    byte_array buffer;
    uint64_t last_ticks;
};

/* False at the end, and at damage. The order is that of the starts, within each chunk. */
bool work_reader_next(struct work_reader *reader);

#endif
