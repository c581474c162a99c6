/* What writer.c shares with saving.c. All but the first function need the lock. */
#ifndef FORMATS_JOURNAL_WRITER_INTERNAL_H
#define FORMATS_JOURNAL_WRITER_INTERNAL_H

#include "formats/journal/writer.h"

/* The room for held chunks. That for a summary's sums follows it. */
enum { HELD_BYTES = 64 << 10 };

/* False in a signal handler that would wait for its own thread. It also turns cancellation off, as
 * a thread that was cancelled in a write would leave the journal locked. */
bool journal_lock(struct journal_writer *writer);
void journal_unlock(struct journal_writer *writer);

/* Remembers the errno if it is the first, and gives false. */
bool journal_fail(struct journal_writer *writer, int cause);

/* These fail the journal if the answer is no. */
bool journal_holds_file(struct journal_writer *writer);
bool journal_may_grow(struct journal_writer *writer, uint64_t size);

/* Writes at the end of the file. */
bool journal_put(struct journal_writer *writer, const void *data, size_t size);

/* Adds whole chunks to those that a later heartbeat writes. */
bool journal_hold(struct journal_writer *writer, const void *chunks, size_t size);

/* For the header, when no tail has changed for that long. */
uint32_t journal_silence_ms(const struct journal_writer *writer, int64_t idle_ns);

#endif
