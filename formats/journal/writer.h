/* Appends to a journal. It needs neither MPI nor anything beyond the C library, and no failure of
 * it can stop the process: the first one is remembered, and every later append is refused. */
#ifndef FORMATS_JOURNAL_WRITER_H
#define FORMATS_JOURNAL_WRITER_H

#include "common/array.h"
#include "formats/journal/format.h"

#include <pthread.h>

enum journal_mode {
    JOURNAL_AUTO,
    JOURNAL_MAPPED,  /* tails are shared mappings, and outlive SIGKILL to the last call */
    JOURNAL_WRITTEN, /* tails are private, and saved with each beat */
};

/* Belongs to one thread at a time, which alone calls journal_flush on it. */
struct journal_stream {
    struct journal_tail *tail;
    uint8_t *records;
    uint32_t capacity, thread;
    uint32_t saved;
    uint64_t file_offset;
    struct journal_stream *next;
};

/* Nothing is allocated under the lock: a thread that holds the allocator's may be waiting for it.
 */
struct journal_writer {
    pthread_mutex_t lock;
    int fd;
    uint64_t device, inode;
    uint32_t ranks;
    bool mapped, whole;
    int failure; /* an errno; JOURNAL_FULL when the size limit is reached */
    uint64_t size_bytes, limit_bytes, granted_bytes;
    struct journal_header *header;
    struct journal_stream *streams;
    uint32_t stream_count;
};

#define JOURNAL_FULL (-1)
#define JOURNAL_MAX_TAIL_BYTES (256 << 10)

/* Takes an empty file, and closes it if it fails. `header` has its rank, ranks, host and run. */
bool journal_start(struct journal_writer *writer, int fd, const struct journal_header *header,
                   enum journal_mode mode, uint64_t limit_bytes);

/* The chunk holds `data` followed by `text`, if that is not NULL. */
bool journal_append(struct journal_writer *writer, enum chunk_type type, uint32_t id,
                    const void *data, size_t size, const char *text);

/* The stream must stay where it is. */
bool journal_add_stream(struct journal_writer *writer, struct journal_stream *stream,
                        size_t size_bytes, uint64_t begin_ticks);

/* Moves the first `size` bytes of records to an events chunk, and empties the tail. */
bool journal_flush(struct journal_writer *writer, struct journal_stream *stream, uint32_t size);

/* Says that the process lived until then. Works after a failure too. */
void journal_heartbeat(struct journal_writer *writer, struct journal_anchor now);

/* While it is marked as whole, the end of the process is no sign of a run that did not finish. */
void journal_mark_whole(struct journal_writer *writer, bool whole, struct journal_anchor now);

/* Marks the journal as whole and lets go of the file. The tails stay writable, to no effect. */
void journal_seal(struct journal_writer *writer, struct journal_anchor now);

/* Whether the caller is a signal handler that has interrupted one of those, which then do nothing.
 */
bool journal_is_interrupted(void);

/* Lets go without a word, as a forked child must. Takes no lock. */
void journal_detach(struct journal_writer *writer);

#endif
