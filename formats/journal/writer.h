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
    JOURNAL_WRITTEN, /* tails are private memory, and saved with each heartbeat */
};

/* The records of one thread. Only the thread that owns it calls journal_flush on it. */
struct journal_stream {
    struct journal_tail *tail;
    uint8_t *records;
    uint32_t capacity, thread;
    uint32_t saved; /* bytes of records that a heartbeat has written to the file */
    uint64_t file_offset;
    struct journal_stream *next;
};

/* Never allocate under `lock`: a thread that holds malloc's own lock may be waiting for it. */
struct journal_writer {
    pthread_mutex_t lock;
    int cancelling; /* the cancel state of the lock's holder, to restore */
    int fd;
    uint64_t device, inode;
    uint32_t ranks;
    bool mapped, finalized;
    int failure; /* an errno; JOURNAL_FULL when the size limit is reached */
    uint64_t size_bytes, limit_bytes, checked_bytes;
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

/* Appends a tail chunk for a new thread. The writer keeps the pointer to `stream`. */
bool journal_add_stream(struct journal_writer *writer, struct journal_stream *stream,
                        size_t size_bytes, uint64_t begin_ticks);

/* Moves the first `size` bytes of records to an events chunk, and empties the tail. */
bool journal_flush(struct journal_writer *writer, struct journal_stream *stream, uint32_t size);

/* Notes that the process is still running. It works after a failure too. */
void journal_heartbeat(struct journal_writer *writer, struct clock_reference now);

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
