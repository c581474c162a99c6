/* Which row of a timeline each piece of a device's work is in. The events of a row never overlap,
 * so a stream whose work does has several rows, called levels. Work takes the first that is free.
 */
#ifndef ANALYZER_TIMELINE_STREAM_ROWS_H
#define ANALYZER_TIMELINE_STREAM_ROWS_H

#include "analyzer/timeline/making.h"
#include "formats/model/device_work.h"

struct stream_levels {
    heap busy;   /* by the end of their work */
    heap vacant; /* by their number */
};

/* Walks the work of one rank that meets the timeline's span, in the order of its starts. */
struct row_cursor {
    struct work_cursor source;
    uint32_t level;
    uint32_t row; /* NO_ID if that level has none */

    const struct making *making;
    ARRAY(struct stream_levels) streams; /* by their index in the rank */
};

struct row_cursor row_cursor_open(const struct making *making, int32_t rank, struct error *error);
bool row_cursor_next(struct row_cursor *cursor);
bool row_cursor_close(struct row_cursor *cursor);

/* Appends the rows of the rank's streams: the `most` busiest, if there are more. */
bool stream_rows_add(struct making *making, int32_t rank, size_t most, struct error *error);

#endif
