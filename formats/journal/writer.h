/* Appends to a journal. It needs neither MPI nor anything beyond the C library, and no failure of
 * it can stop the process: the first one is remembered, and every later append is refused. */
#ifndef FORMATS_JOURNAL_WRITER_H
#define FORMATS_JOURNAL_WRITER_H

#include "formats/journal/stream.h"

#include <pthread.h>

enum journal_mode {
    JOURNAL_AUTO,
    JOURNAL_MAPPED,  /* tails are shared mappings, and outlive SIGKILL to the last call */
    JOURNAL_WRITTEN, /* tails are private memory, and saved with each heartbeat */
};

/* Never allocate under `lock`: a thread that holds malloc's own lock may be waiting for it. */
struct journal_writer {
    pthread_mutex_t lock;
    int cancelling; /* the cancel state of the lock's holder, to restore */
    int fd;
    uint32_t ranks;
    enum journal_purpose purpose;
    bool mapped, finalized;
    int failure; /* an errno; JOURNAL_FULL when the size limit is reached */
    uint64_t size_bytes, checked_bytes;
    uint64_t limit_bytes, surcharge_bytes; /* the second counts towards it, beside the size */
    struct journal_header *header;
    struct journal_stream *streams;
    uint32_t stream_count, routine_count;

    /* Chunks that wait to be written together. In a summary, the whole file. */
    uint8_t *held;
    size_t held_bytes;
    struct journal_function_sums function_sums[SUMMARY_MAX_FUNCTIONS];
    size_t function_count;

    /* On the monotonic clock: when a heartbeat last wrote, and last found a tail changed. */
    int64_t first_ns, header_written_ns, held_written_ns, changed_ns;
};

#define JOURNAL_FULL (-1)

/* The most of the size limit that a stream may reserve for its tail. */
#define JOURNAL_MAX_SHARE_BYTES (256 << 10)

/* Takes an empty file, and closes it if it fails. `header` has its rank, ranks, host, run and
 * purpose. With JOURNAL_FOR_ARCHIVE, records count towards the limit by their plain size. */
bool journal_start(struct journal_writer *writer, int fd, const struct journal_header *header,
                   enum journal_mode mode, uint64_t limit_bytes);

/* The chunk holds `data` followed by `text`, if that is not NULL. A summary drops the kinds that
 * only events need. */
bool journal_append(struct journal_writer *writer, enum chunk_type type, uint32_t id,
                    const void *data, size_t size, const char *text);

/* The same for a clock reference or a sample, which may wait for a later heartbeat. A summary keeps
 * of each track the first sample and the highest. */
void journal_append_later(struct journal_writer *writer, enum chunk_type type, uint32_t id,
                          const void *data, size_t size);

/* The same for the chunks of sites and samples, which refer to each other and so stay in order.
 * They wait for a heartbeat or for journal_write_held. False if the chunk is dropped. */
enum { JOURNAL_MAX_HELD_CHUNK_BYTES = 32 << 10 };
bool journal_append_held(struct journal_writer *writer, enum chunk_type type, uint32_t id,
                         const void *data, size_t size, const char *text);

/* Writes the chunks that are waiting, so that steps can refer to them. False after any failure. */
bool journal_write_held(struct journal_writer *writer);

/* Appends that many items of a device stream's work, which take `size` bytes (work_codec.h). If it
 * cannot, they count as lost. */
void journal_append_work(struct journal_writer *writer, uint32_t stream, const void *data,
                         size_t size, size_t count);

/* Counts work of a device that will not be appended. It works after a failure too. */
void journal_lose_work(struct journal_writer *writer, uint64_t count);

/* Replaces a summary's sums of samples, of which there are at most SUMMARY_MAX_FUNCTIONS. */
void journal_set_function_sums(struct journal_writer *writer,
                               const struct journal_function_sums *sums, size_t count);

/* Prepares a stream whose tail is those `size_bytes` of zeroed memory, and which belongs to no
 * journal. False if memory runs out. */
bool journal_stream_init(struct journal_stream *stream, enum journal_purpose purpose, void *tail,
                         size_t size_bytes, uint64_t begin_ticks);
void journal_stream_free(struct journal_stream *stream);

/* Appends a tail chunk for a new thread, of `share_bytes` or less. The writer keeps the pointer to
 * `stream`. */
bool journal_add_stream(struct journal_writer *writer, struct journal_stream *stream,
                        size_t share_bytes, uint64_t begin_ticks);

/* Moves the records to an events chunk and empties the tail, to make room for a step of that plain
 * size. Only the thread that owns the stream calls it. */
bool journal_flush(struct journal_writer *writer, struct journal_stream *stream,
                   uint64_t coming_bytes);

/* Notes that the process is still running, and saves what is due (saving.c). Call it four times a
 * second. It works after a failure too. */
void journal_heartbeat(struct journal_writer *writer, struct clock_reference now);

/* The same, but it saves everything. */
void journal_save(struct journal_writer *writer, struct clock_reference now);

/* While a journal is marked as finalized, readers take the end of its process as a normal one. */
void journal_mark_finalized(struct journal_writer *writer, bool finalized,
                            struct clock_reference now);

/* Marks the journal as finalized and closes it. The tails stay writable, to no effect. */
void journal_seal(struct journal_writer *writer, struct clock_reference now);

/* Whether the caller is a signal handler that has interrupted one of the functions above. They then
 * do nothing, as they would wait for their own thread. */
bool journal_is_interrupted(void);

/* Closes the journal and writes nothing, as a forked child must. Takes no lock. */
void journal_detach(struct journal_writer *writer);

#endif
