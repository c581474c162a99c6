/* Reads one journal's definitions, and finds its records. The file may be cut, damaged, or still
 * growing. Nothing here changes it. */
#ifndef FORMATS_JOURNAL_READER_H
#define FORMATS_JOURNAL_READER_H

#include "formats/journal/format.h"
#include "formats/model/trace.h"

struct journal_extent {
    uint64_t offset;
    uint32_t size;
};

struct journal_thread {
    struct journal_tail tail;
    uint64_t tail_offset;
    struct journal_extent room;           /* where the records of the tail lie */
    ARRAY(struct journal_extent) extents; /* its events chunks */
    ARRAY(struct journal_extent) sample_extents;
};

struct journal_device_stream {
    ARRAY(struct journal_extent) extents; /* of its work */
};

/* Any chunk that has no place of its own in struct journal. */
struct journal_definition {
    uint32_t type, id, size;
    char *data; /* followed by zeros, enough for a site that is cut short */
};

struct journal {
    int fd;
    struct journal_header header;
    uint64_t size_bytes;
    bool damaged;                             /* it is not as its writer left it */
    ARRAY(struct clock_reference) references; /* at least one, in increasing order */
    ARRAY(struct journal_thread) threads;     /* at least one */
    ARRAY(struct journal_device_stream) device_streams;
    ARRAY(struct journal_definition) definitions;
    ARRAY(struct routine) routines;
    struct journal_costs costs;
    struct journal_summary *summary; /* only in a summary, whose one thread has no records */
    uint32_t site_count, group_count, comm_count, file_count, counter_count;
};

enum journal_liveness {
    JOURNAL_ENDED,
    JOURNAL_PRESUMED_DEAD, /* no heartbeat for long, but no lock proves the end */
    JOURNAL_PRESUMED_LIVE, /* a recent heartbeat, from another node */
    JOURNAL_LIVE,
};

/* journal_peek reads only the header, and allocates nothing. Call journal_close after either, even
 * if it fails. */
bool journal_peek(struct journal *journal, const char *path, struct error *error);
bool journal_open(struct journal *journal, const char *path, struct error *error);
void journal_close(struct journal *journal);

enum journal_liveness journal_liveness(const struct journal *journal);

/* The latest tick at which the process is known to have lived. */
uint64_t journal_last_ticks(const struct journal *journal);

/* Turns ticks into nanoseconds since 1970. It starts from the wall time of the first clock
 * reference and follows the monotonic clock, so setting the date during a run has no effect. */
struct journal_clock {
    const struct journal *journal;
    uint64_t from_ticks, to_ticks; /* the range in which the fields below apply */
    uint64_t base_ticks;
    int64_t base_ns;
    double ns_per_tick;
};

void journal_clock_seek(struct journal_clock *clock, uint64_t ticks);

static inline int64_t journal_length_ns(const struct journal_clock *clock, uint64_t ticks)
{
    double length_ns = (double)(int64_t)ticks * clock->ns_per_tick;
    return (int64_t)CLAMP(length_ns, -(double)MAX_SPAN_NS, (double)MAX_SPAN_NS);
}

/* Start with {.journal = journal}. */
static inline int64_t journal_time_ns(struct journal_clock *clock, uint64_t ticks)
{
    if (ticks < clock->from_ticks || ticks >= clock->to_ticks)
        journal_clock_seek(clock, ticks);
    return clock->base_ns + journal_length_ns(clock, ticks - clock->base_ticks);
}

#endif
