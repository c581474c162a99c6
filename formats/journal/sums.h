/* The sums that a summary keeps in place of records. Each thread adds to its own, and a heartbeat
 * gathers them.
 *
 * No message is matched, so ops come with two fields changed: `comm` is the number of members, and
 * `request` is the routine that posted it. */
#ifndef FORMATS_JOURNAL_SUMS_H
#define FORMATS_JOURNAL_SUMS_H

#include "common/text.h"
#include "formats/journal/stream.h"
#include "formats/model/short_bursts.h"

/* More than there are MPI functions and kinds of wait. A summary names no regions. */
enum { SUMMARY_MAX_ROUTINES = 1024 };

struct stream_sums {
    struct journal_sums times;
    struct short_bursts short_bursts;
    struct journal_call_sums calls[SUMMARY_MAX_ROUTINES];
};

struct summed_step {
    enum step_kind kind; /* an MPI call that does file I/O is STEP_IO here */
    uint32_t routine;
    uint64_t enter_ticks, leave_ticks;
    bool joins_polls;    /* it is a failed poll, and one wait with the one before */
    uint64_t cost_ticks; /* the recorder's own part of the burst before it */
    const op_list *ops;
    const uint64_t *counters; /* or NULL */
    size_t counter_count;
    uint64_t short_ticks; /* of bursts shorter than this, a sample is counted */
};

void sums_add(struct journal_stream *stream, const struct summed_step *step);

/* The failed poll that was the last step lasts until then, through a nap. */
void sums_add_nap(struct journal_stream *stream, uint32_t routine, uint64_t until_ticks);

/* Forget the times so far: of one stream, and of all. */
void sums_restart_own(struct journal_stream *stream);
void sums_restart(struct journal_stream *streams);

/* Fills the data of a CHUNK_SUMMARY from all streams, as of that time. */
void sums_gather(const struct journal_stream *streams, uint64_t now_ticks, size_t routines,
                 struct journal_summary *summary);

static inline size_t summary_size(size_t routines)
{
    return sizeof(struct journal_summary) + routines * sizeof(struct journal_call_sums);
}

static inline uint64_t summary_checksum(const struct journal_summary *summary, size_t size)
{
    return bytes_hash((const char *)summary + sizeof summary->checksum,
                      size - sizeof summary->checksum);
}

#endif
