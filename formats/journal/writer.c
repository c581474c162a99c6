#include "formats/journal/writer_internal.h"

#include "common/disk.h"
#include "common/files.h"
#include "formats/journal/sums.h"
#include "formats/journal/work_codec.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_TAIL_BYTES = 64 << 10 };

static void *map(const struct journal_writer *writer, bool shared, uint64_t offset, size_t size)
{
    void *memory =
        shared ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, writer->fd, (off_t)offset)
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

bool journal_lock(struct journal_writer *writer)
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

void journal_unlock(struct journal_writer *writer)
{
    int cancelling = writer->cancelling;
    pthread_mutex_unlock(&writer->lock);
    is_writing = false;
    pthread_setcancelstate(cancelling, &cancelling);
}

bool journal_fail(struct journal_writer *writer, int cause)
{
    if (!writer->failure)
        __atomic_store_n(&writer->failure, cause, __ATOMIC_RELAXED);
    return false;
}

/* The disk is checked once for each quota of 0.3 to 4 MiB, which a rank takes only if there is room
 * for all ranks to do the same. So together they never use the application's reserve (disk.h). */
static bool has_disk_room(struct journal_writer *writer, uint64_t size)
{
    enum { LEAST_BYTES = JOURNAL_MAX_SHARE_BYTES + (64 << 10), MOST_BYTES = 4 << 20 };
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

/* A program may close all descriptors, and get this number for a file of its own. We write at given
 * offsets, so the descriptor's position is free to mark it as ours. Asking for that reaches no file
 * server, whereas fstat makes NFS flush the file. */
#define MARKING_POSITION ((off_t)0x7A3C95E1)

bool journal_holds_file(struct journal_writer *writer)
{
    return lseek(writer->fd, 0, SEEK_CUR) == MARKING_POSITION || journal_fail(writer, EBADF);
}

bool journal_may_grow(struct journal_writer *writer, uint64_t size)
{
    /* Passing `ulimit -f` would raise SIGXFSZ, which kills. */
    struct rlimit limit;
    if (writer->failure || !journal_holds_file(writer))
        return false;
    if (writer->size_bytes + writer->surcharge_bytes + size > writer->limit_bytes)
        return journal_fail(writer, JOURNAL_FULL);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && writer->size_bytes + size > limit.rlim_cur)
        return journal_fail(writer, EFBIG);
    return has_disk_room(writer, size) || journal_fail(writer, ENOSPC);
}

bool journal_put(struct journal_writer *writer, const void *data, size_t size)
{
    if (!file_write_at(writer->fd, data, size, writer->size_bytes))
        return journal_fail(writer, errno);
    writer->size_bytes += size;
    return true;
}

/* Writes the header, and maps it. That of a summary is the start of its held bytes. */
static bool put_header(struct journal_writer *writer, const struct journal_header *header)
{
    if (lseek(writer->fd, MARKING_POSITION, SEEK_SET) < 0 ||
        !(writer->held =
              map(writer, false, 0,
                  HELD_BYTES + 2 * sizeof(struct journal_chunk) + sizeof writer->function_sums +
                      summary_size(SUMMARY_MAX_ROUTINES))))
        return journal_fail(writer, errno);
    struct journal_header *first = (void *)writer->held;
    *first = *header;
    memcpy(first->magic, JOURNAL_MAGIC, sizeof first->magic);
    first->version = JOURNAL_VERSION;
    first->silence_ms = journal_silence_ms(writer, 0);
    /* A command that looks whether the job is alive holds the lock for an instant. */
    for (int tries = 0; tries < 3 && !first->locked; tries++)
        first->locked = flock(writer->fd, LOCK_EX | LOCK_NB) == 0 || (usleep(1000), false);
    if (!journal_may_grow(writer, JOURNAL_HEADER_BYTES) ||
        !journal_put(writer, first, JOURNAL_HEADER_BYTES))
        return false;
    if (writer->purpose == JOURNAL_SUMMARY) {
        writer->header = first;
        writer->held_bytes = JOURNAL_HEADER_BYTES;
        return true;
    }
    if (!(writer->header = map(writer, writer->mapped, 0, JOURNAL_HEADER_BYTES)))
        return journal_fail(writer, errno);
    *writer->header = *first;
    return true;
}

/* JOURNAL_AUTO maps only on a local disk. On a copy-on-write or network file system, a store to a
 * mapping can raise SIGBUS when the disk is full, or take a lock across the network. */
bool journal_start(struct journal_writer *writer, int fd, const struct journal_header *header,
                   enum journal_mode mode, uint64_t limit_bytes)
{
    bool mapped = header->purpose != JOURNAL_SUMMARY &&
                  (mode == JOURNAL_AUTO ? disk_of_file(fd).is_local : mode == JOURNAL_MAPPED);
    *writer = (struct journal_writer){.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .fd = fd,
                                      .ranks = header->ranks,
                                      .purpose = header->purpose,
                                      .mapped = mapped,
                                      .limit_bytes = limit_bytes};
    if (put_header(writer, header))
        return true;
    close(fd);
    writer->fd = -1;
    return false;
}

static bool build_chunk(byte_array *bytes, enum chunk_type type, uint32_t id, const void *data,
                        size_t size, const char *text)
{
    size_t text_size = text ? strlen(text) + 1 : 0;
    struct journal_chunk chunk = {type, id, (uint32_t)(size + text_size), 0};
    return bytes_append(bytes, &chunk, sizeof chunk) && bytes_append(bytes, data, size) &&
           bytes_append(bytes, text, text_size) && ARRAY_EXTEND(bytes, (bytes->count + 7) / 8 * 8);
}

bool journal_append(struct journal_writer *writer, enum chunk_type type, uint32_t id,
                    const void *data, size_t size, const char *text)
{
    bool is_summary = writer->purpose == JOURNAL_SUMMARY;
    if (is_summary && (type == CHUNK_GROUP || type == CHUNK_COMM || type == CHUNK_FILE))
        return true;
    byte_array bytes = {0};
    bool built = build_chunk(&bytes, type, id, data, size, text);
    bool locked = journal_lock(writer),
         appended = locked && (built || journal_fail(writer, ENOMEM)) &&
                    (is_summary ? journal_hold(writer, bytes.items, bytes.count)
                                : journal_may_grow(writer, bytes.count) &&
                                      journal_put(writer, bytes.items, bytes.count));
    if (appended)
        writer->routine_count += type == CHUNK_ROUTINE;
    if (locked)
        journal_unlock(writer);
    ARRAY_FREE(&bytes);
    return appended;
}

/* Zeros are written, not a hole left, so that the disk cannot run out under the mapping. */
static bool put_zeros(struct journal_writer *writer, size_t size)
{
    static char zeros[64 << 10];
    bool written = true;
    for (size_t done = 0; written && done < size; done += sizeof zeros)
        written = journal_put(writer, zeros, MINIMUM(size - done, sizeof zeros));
    return written;
}

static void set_tail(struct journal_stream *stream, struct journal_tail *tail, size_t size_bytes)
{
    tail->begin_ticks = stream->last_ticks;
    stream->tail = tail;
    stream->records = (uint8_t *)(tail + 1);
    stream->capacity = (uint32_t)(size_bytes - sizeof *tail);
}

bool journal_stream_init(struct journal_stream *stream, enum journal_purpose purpose, void *tail,
                         size_t size_bytes, uint64_t begin_ticks)
{
    *stream = (struct journal_stream){.last_ticks = begin_ticks, .plain_limit = UINT64_MAX};
    if (tail)
        set_tail(stream, tail, size_bytes);
    if (purpose == JOURNAL_SUMMARY)
        return (stream->sums = calloc(1, sizeof *stream->sums));
    return stream_create_cache(stream);
}

void journal_stream_free(struct journal_stream *stream)
{
    free(stream->sums);
    free(stream->shapes);
    stream->sums = NULL;
    stream->shapes = NULL;
}

/* Whether records count towards a size limit by what they will take in OTF2. */
static bool charges_plain_size(const struct journal_writer *writer)
{
    return writer->purpose == JOURNAL_FOR_ARCHIVE && writer->limit_bytes != UINT64_MAX;
}

bool journal_append_held(struct journal_writer *writer, enum chunk_type type, uint32_t id,
                         const void *data, size_t size, const char *text)
{
    byte_array bytes = {0};
    bool built = build_chunk(&bytes, type, id, data, size, text), locked = journal_lock(writer),
         held = locked && (built || journal_fail(writer, ENOMEM)) &&
                journal_hold(writer, bytes.items, bytes.count);
    if (held && charges_plain_size(writer))
        writer->surcharge_bytes += (STACK_SAMPLE_EXPANSION - 1) * size;
    if (locked)
        journal_unlock(writer);
    ARRAY_FREE(&bytes);
    return held;
}

void journal_append_work(struct journal_writer *writer, uint32_t stream, const void *data,
                         size_t size, size_t count)
{
    size_t plain_bytes = MAXIMUM(count * JOURNAL_WORK_PLAIN_BYTES, size);
    byte_array bytes = {0};
    bool built = build_chunk(&bytes, CHUNK_DEVICE_WORK, stream, data, size, NULL);
    if (journal_lock(writer)) {
        if (charges_plain_size(writer))
            writer->surcharge_bytes += plain_bytes - size;
        if (built && journal_may_grow(writer, bytes.count) &&
            journal_put(writer, bytes.items, bytes.count))
            writer->header->plain_bytes += plain_bytes;
        else
            writer->header->lost_work += count;
        journal_unlock(writer);
    }
    ARRAY_FREE(&bytes);
}

void journal_lose_work(struct journal_writer *writer, uint64_t count)
{
    if (!journal_lock(writer))
        return;
    writer->header->lost_work += count;
    journal_unlock(writer);
}

static bool put_tail_chunk(struct journal_writer *writer, struct journal_stream *stream,
                           size_t size_bytes)
{
    uint64_t page = writer->mapped ? (uint64_t)sysconf(_SC_PAGESIZE) : 8,
             start = writer->size_bytes + sizeof(struct journal_chunk);
    uint32_t padding = (uint32_t)((start + page - 1) / page * page - start);
    struct journal_chunk chunk = {CHUNK_TAIL, writer->stream_count, padding + (uint32_t)size_bytes,
                                  padding};
    if (charges_plain_size(writer)) {
        writer->surcharge_bytes += stream->share_bytes - size_bytes;
        stream->plain_limit = stream->share_bytes;
    }
    if (!journal_may_grow(writer, sizeof chunk + chunk.size))
        return false;
    uint64_t old_size_bytes = writer->size_bytes;
    bool written = journal_put(writer, &chunk, sizeof chunk) && put_zeros(writer, chunk.size);
    if (!written)
        writer->size_bytes = old_size_bytes;
    stream->file_offset = start + padding;
    return written;
}

static bool add_stream(struct journal_writer *writer, struct journal_stream *stream)
{
    bool is_summary = writer->purpose == JOURNAL_SUMMARY;
    size_t size_bytes =
        is_summary ? sizeof *stream->tail : MINIMUM(stream->share_bytes, (size_t)MAX_TAIL_BYTES);
    if (!is_summary && !put_tail_chunk(writer, stream, size_bytes))
        return false;
    struct journal_tail *tail = map(writer, writer->mapped, stream->file_offset, size_bytes);
    if (!tail)
        return journal_fail(writer, errno);
    set_tail(stream, tail, size_bytes);
    stream->thread = writer->stream_count++;
    stream->next = writer->streams;
    writer->streams = stream;
    return true;
}

bool journal_add_stream(struct journal_writer *writer, struct journal_stream *stream,
                        size_t share_bytes, uint64_t begin_ticks)
{
    bool prepared = journal_stream_init(stream, writer->purpose, NULL, 0, begin_ticks),
         locked = journal_lock(writer);
    stream->share_bytes = share_bytes;
    bool added = locked && (prepared || journal_fail(writer, ENOMEM)) && add_stream(writer, stream);
    if (locked)
        journal_unlock(writer);
    if (!added)
        journal_stream_free(stream);
    return added;
}

static bool flush(struct journal_writer *writer, struct journal_stream *stream,
                  uint64_t coming_bytes)
{
    struct journal_tail *tail = stream->tail;
    struct journal_chunk chunk = {CHUNK_EVENTS, stream->thread, tail->used, 0};
    uint64_t old_size_bytes = writer->size_bytes, size = ((uint64_t)chunk.size + 7) / 8 * 8,
             plain_bytes = tail->plain_bytes - stream->flushed_plain_bytes;
    if (charges_plain_size(writer))
        writer->surcharge_bytes += plain_bytes - MINIMUM(size, plain_bytes);
    /* A step that is larger than the tail's share must fit within the limit too. */
    if (charges_plain_size(writer) && coming_bytes > stream->share_bytes &&
        old_size_bytes + writer->surcharge_bytes + coming_bytes > writer->limit_bytes)
        return journal_fail(writer, JOURNAL_FULL);
    if (!journal_may_grow(writer, sizeof chunk + size) ||
        !journal_put(writer, &chunk, sizeof chunk) || !journal_put(writer, stream->records, size)) {
        writer->size_bytes = old_size_bytes;
        return false;
    }
    __atomic_store_n(&tail->used, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&tail->flushes, tail->flushes + 1, __ATOMIC_RELEASE);
    stream->saved.used = 0;
    stream->flushed_plain_bytes = tail->plain_bytes;
    if (charges_plain_size(writer))
        stream->plain_limit = tail->plain_bytes + stream->share_bytes;
    writer->header->plain_bytes += plain_bytes;
    return true;
}

bool journal_flush(struct journal_writer *writer, struct journal_stream *stream,
                   uint64_t coming_bytes)
{
    if (!journal_lock(writer))
        return false;
    bool flushed = flush(writer, stream, coming_bytes);
    journal_unlock(writer);
    return flushed;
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
    if (journal_holds_file(writer))
        close(writer->fd);
    writer->fd = -1;
    journal_fail(writer, EBADF);
}
