#include "formats/journal/writer.h"

#include "common/disk.h"
#include "common/files.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void *map(const struct journal_writer *writer, uint64_t offset, size_t size)
{
    void *memory =
        writer->mapped
            ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, writer->fd, (off_t)offset)
            : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* True while this thread waits for or holds the lock, for its signal handlers to see. Blocking
 * signals instead would send them to another thread of the application. */
static _Thread_local volatile bool is_writing __attribute__((tls_model("initial-exec")));

bool journal_is_interrupted(void)
{
    return is_writing;
}

/* False in a signal handler that would wait for its own thread. It also turns cancellation off, as
 * a thread that was cancelled in a write would leave the journal locked. */
static bool lock(struct journal_writer *writer)
{
    int cancelling;
    if (is_writing)
        return false;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    is_writing = true;
    pthread_mutex_lock(&writer->lock);
    writer->cancelling = cancelling;
    return true;
}

static void unlock(struct journal_writer *writer)
{
    int cancelling = writer->cancelling;
    pthread_mutex_unlock(&writer->lock);
    is_writing = false;
    pthread_setcancelstate(cancelling, &cancelling);
}

static bool fail(struct journal_writer *writer, int cause)
{
    if (!writer->failure)
        __atomic_store_n(&writer->failure, cause, __ATOMIC_RELAXED);
    return false;
}

/* The disk is checked once for each quota of 0.3 to 4 MiB, which a rank takes only if there is room
 * for all ranks to do the same. So together they never use the application's reserve (disk.h). */
static bool has_disk_room(struct journal_writer *writer, uint64_t size)
{
    enum { LEAST_BYTES = JOURNAL_MAX_TAIL_BYTES + (64 << 10), MOST_BYTES = 4 << 20 };
    if (writer->size_bytes + size <= writer->checked_bytes)
        return true;
    struct disk disk = disk_of_file(writer->fd);
    uint64_t share_bytes = disk.size_bytes / 100 / writer->ranks,
             quota_bytes = MAXIMUM(CLAMP(share_bytes, LEAST_BYTES, MOST_BYTES), size);
    if (!disk_has_room(disk, writer->ranks, quota_bytes))
        return false;
    writer->checked_bytes = writer->size_bytes + quota_bytes;
    return true;
}

/* A program may close all descriptors, and get this number for a file of its own. */
static bool holds_file(struct journal_writer *writer)
{
    struct stat status;
    return (fstat(writer->fd, &status) == 0 && status.st_dev == writer->device &&
            status.st_ino == writer->inode) ||
           fail(writer, EBADF);
}

static bool may_grow(struct journal_writer *writer, uint64_t size)
{
    /* Passing `ulimit -f` would raise SIGXFSZ, which kills. */
    struct rlimit limit;
    if (writer->failure || !holds_file(writer))
        return false;
    if (writer->size_bytes + size > writer->limit_bytes)
        return fail(writer, JOURNAL_FULL);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && writer->size_bytes + size > limit.rlim_cur)
        return fail(writer, EFBIG);
    return has_disk_room(writer, size) || fail(writer, ENOSPC);
}

static bool put(struct journal_writer *writer, const void *data, size_t size)
{
    if (!file_write_at(writer->fd, data, size, writer->size_bytes))
        return fail(writer, errno);
    writer->size_bytes += size;
    return true;
}

/* JOURNAL_AUTO maps only on a local disk. On a copy-on-write or network file system, a store to a
 * mapping can raise SIGBUS when the disk is full, or take a lock across the network. */
bool journal_start(struct journal_writer *writer, int fd, const struct journal_header *header,
                   enum journal_mode mode, uint64_t limit_bytes)
{
    *writer = (struct journal_writer){.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .fd = fd,
                                      .ranks = header->ranks,
                                      .limit_bytes = limit_bytes,
                                      .mapped = mode == JOURNAL_AUTO ? disk_of_file(fd).is_local
                                                                     : mode == JOURNAL_MAPPED};
    struct stat status = {0};
    fstat(fd, &status);
    writer->device = status.st_dev;
    writer->inode = status.st_ino;
    union {
        char bytes[JOURNAL_HEADER_BYTES];
        struct journal_header header;
    } first = {{0}};
    first.header = *header;
    memcpy(first.header.magic, JOURNAL_MAGIC, sizeof first.header.magic);
    first.header.version = JOURNAL_VERSION;
    /* A command that looks whether the job is alive holds the lock for an instant. */
    for (int tries = 0; tries < 3 && !first.header.locked; tries++)
        first.header.locked = flock(fd, LOCK_EX | LOCK_NB) == 0 || (usleep(1000), false);
    if (may_grow(writer, sizeof first) && put(writer, &first, sizeof first)) {
        writer->header = map(writer, 0, sizeof first);
        if (writer->header) {
            *writer->header = first.header;
            return true;
        }
        fail(writer, errno);
    }
    close(fd);
    writer->fd = -1;
    return false;
}

bool journal_append(struct journal_writer *writer, enum chunk_type type, uint32_t id,
                    const void *data, size_t size, const char *text)
{
    size_t text_size = text ? strlen(text) + 1 : 0;
    struct journal_chunk chunk = {type, id, (uint32_t)(size + text_size), 0};
    byte_array bytes = {0};
    bool built = bytes_append(&bytes, &chunk, sizeof chunk) && bytes_append(&bytes, data, size) &&
                 bytes_append(&bytes, text, text_size) &&
                 ARRAY_EXTEND(&bytes, (bytes.count + 7) / 8 * 8);
    bool locked = lock(writer), appended = locked && (built || fail(writer, ENOMEM)) &&
                                           may_grow(writer, bytes.count) &&
                                           put(writer, bytes.items, bytes.count);
    if (locked)
        unlock(writer);
    ARRAY_FREE(&bytes);
    return appended;
}

/* Zeros are written, not a hole left, so that the disk cannot run out under the mapping. */
static bool put_zeros(struct journal_writer *writer, size_t size)
{
    static char zeros[64 << 10];
    bool written = true;
    for (size_t done = 0; written && done < size; done += sizeof zeros)
        written = put(writer, zeros, MINIMUM(size - done, sizeof zeros));
    return written;
}

static bool add_stream(struct journal_writer *writer, struct journal_stream *stream,
                       size_t size_bytes, uint64_t begin_ticks)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE),
             start = writer->size_bytes + sizeof(struct journal_chunk);
    uint32_t padding = (uint32_t)((start + page - 1) / page * page - start);
    struct journal_chunk chunk = {CHUNK_TAIL, writer->stream_count, padding + (uint32_t)size_bytes,
                                  padding};
    if (!may_grow(writer, sizeof chunk + chunk.size))
        return false;
    uint64_t old_size_bytes = writer->size_bytes;
    bool written = put(writer, &chunk, sizeof chunk) && put_zeros(writer, chunk.size);
    if (!written)
        writer->size_bytes = old_size_bytes;
    struct journal_tail *tail = written ? map(writer, start + padding, size_bytes) : NULL;
    if (!tail)
        return fail(writer, errno);
    tail->begin_ticks = begin_ticks;
    *stream = (struct journal_stream){.tail = tail,
                                      .records = (uint8_t *)(tail + 1),
                                      .capacity = (uint32_t)(size_bytes - sizeof *tail),
                                      .thread = chunk.id,
                                      .file_offset = start + padding,
                                      .next = writer->streams};
    writer->streams = stream;
    writer->stream_count++;
    return true;
}

bool journal_add_stream(struct journal_writer *writer, struct journal_stream *stream,
                        size_t size_bytes, uint64_t begin_ticks)
{
    if (!lock(writer))
        return false;
    bool added = add_stream(writer, stream, size_bytes, begin_ticks);
    unlock(writer);
    return added;
}

bool journal_flush(struct journal_writer *writer, struct journal_stream *stream, uint32_t size)
{
    struct journal_chunk chunk = {CHUNK_EVENTS, stream->thread, size, 0};
    if (!lock(writer))
        return false;
    uint64_t old_size_bytes = writer->size_bytes;
    bool flushed = may_grow(writer, sizeof chunk + size) && put(writer, &chunk, sizeof chunk) &&
                   put(writer, stream->records, size);
    if (flushed) {
        __atomic_store_n(&stream->tail->used, 0, __ATOMIC_RELEASE);
        __atomic_store_n(&stream->tail->flushes, stream->tail->flushes + 1, __ATOMIC_RELEASE);
        stream->saved = 0;
    } else {
        writer->size_bytes = old_size_bytes;
    }
    unlock(writer);
    return flushed;
}

/* Copies a private tail to the file. The records go before the count of them, so a kill in between
 * leaves a consistent tail. The last record is written again, as more polls may have joined it. */
static void save_tail(const struct journal_writer *writer, struct journal_stream *stream)
{
    enum {
        REWRITTEN_BYTES =
            sizeof(struct poll_run) + sizeof(struct journal_step) + MAX_COUNTERS * sizeof(uint64_t)
    };
    uint32_t used = __atomic_load_n(&stream->tail->used, __ATOMIC_ACQUIRE);
    struct journal_tail tail = *stream->tail;
    tail.used = used;
    uint32_t from = stream->saved > REWRITTEN_BYTES ? stream->saved - REWRITTEN_BYTES : 0;
    if (file_write_at(writer->fd, stream->records + from, used - from,
                      stream->file_offset + sizeof tail + from) &&
        file_write_at(writer->fd, &tail, sizeof tail, stream->file_offset))
        stream->saved = used;
}

static void write_heartbeat(struct journal_writer *writer, struct clock_reference now)
{
    struct journal_header *header = writer->header;
    if (writer->fd < 0)
        return;
    header->heartbeats[(header->heartbeat_count + 1) % 2] = now;
    __atomic_store_n(&header->heartbeat_count, header->heartbeat_count + 1, __ATOMIC_RELEASE);
    bool saves = !writer->mapped && holds_file(writer);
    for (struct journal_stream *stream = writer->streams; saves && stream; stream = stream->next)
        save_tail(writer, stream);
    header->sealed_bytes = writer->finalized ? writer->size_bytes : 0;
    if (saves)
        file_write_at(writer->fd, header, sizeof *header, 0);
}

void journal_heartbeat(struct journal_writer *writer, struct clock_reference now)
{
    if (!lock(writer))
        return;
    write_heartbeat(writer, now);
    unlock(writer);
}

void journal_mark_finalized(struct journal_writer *writer, bool finalized,
                            struct clock_reference now)
{
    if (!lock(writer))
        return;
    writer->finalized = finalized;
    write_heartbeat(writer, now);
    unlock(writer);
}

void journal_seal(struct journal_writer *writer, struct clock_reference now)
{
    if (!lock(writer))
        return;
    writer->finalized = true;
    write_heartbeat(writer, now);
    journal_detach(writer);
    unlock(writer);
}

static void make_private(void *memory, size_t size)
{
    (void)mmap(memory, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
               0);
}

void journal_detach(struct journal_writer *writer)
{
    if (writer->fd < 0)
        return;
    for (struct journal_stream *stream = writer->streams; stream; stream = stream->next)
        make_private(stream->tail, sizeof(struct journal_tail) + stream->capacity);
    make_private(writer->header, JOURNAL_HEADER_BYTES);
    if (holds_file(writer))
        close(writer->fd);
    writer->fd = -1;
    fail(writer, EBADF);
}
