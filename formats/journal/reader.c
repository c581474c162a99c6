#include "formats/journal/reader.h"

#include "common/files.h"
#include "formats/journal/sums.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool journal_peek(struct journal *journal, const char *path, struct error *error)
{
    *journal = (struct journal){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct journal_header *header = &journal->header;
    struct stat status;
    if (journal->fd < 0 || !file_read_at(journal->fd, header, sizeof *header, 0) ||
        fstat(journal->fd, &status) != 0)
        return FAIL(error, "%s: %s", path,
                    errno == ENODATA ? "it ends within its header" : strerror(errno));
    journal->size_bytes = (uint64_t)status.st_size;
    header->host[sizeof header->host - 1] = header->run[sizeof header->run - 1] = '\0';
    if (memcmp(header->magic, JOURNAL_MAGIC, sizeof header->magic) != 0)
        return FAIL(error, "%s is not a journal", path);
    if (header->version < 1 || header->version > JOURNAL_VERSION)
        return FAIL(error,
                    "%s is a journal of version %u, and this poptrace reads up to version %d", path,
                    header->version, JOURNAL_VERSION);
    if (header->purpose >= JOURNAL_PURPOSES)
        return FAIL(error, "%s has a damaged header", path);
    if (header->rank >= header->ranks || header->ranks > MAX_RANKS)
        return FAIL(error, "%s declares rank %u of %u, and the limit is %u ranks", path,
                    header->rank, header->ranks, MAX_RANKS);
    return true;
}

/* A piece of the file. Most chunks are small, and one read then serves many. */
struct read_ahead {
    struct journal *journal;
    uint64_t offset;
    size_t size;
    char bytes[8192];
};

static bool read_at(struct read_ahead *ahead, void *into, size_t size, uint64_t offset)
{
    const struct journal *journal = ahead->journal;
    if (offset + size > journal->size_bytes)
        return false;
    if (size > sizeof ahead->bytes)
        return file_read_at(journal->fd, into, size, offset);
    if (offset < ahead->offset || offset + size > ahead->offset + ahead->size) {
        ahead->offset = offset;
        ahead->size = MINIMUM(journal->size_bytes - offset, sizeof ahead->bytes);
        if (!file_read_at(journal->fd, ahead->bytes, ahead->size, offset)) {
            ahead->size = 0;
            return false;
        }
    }
    memcpy(into, ahead->bytes + (offset - ahead->offset), size);
    return true;
}

static void add_reference(struct journal *journal, struct clock_reference reference)
{
    const int64_t latest_ns = MAX_TIME_NS - 4 * MAX_SPAN_NS;
    bool sane = reference.ticks > 0 && reference.monotonic_ns >= 0 &&
                reference.monotonic_ns < latest_ns && reference.wall_ns >= 0 &&
                reference.wall_ns < latest_ns;
    if (sane && journal->references.count) {
        const struct clock_reference *last = ARRAY_LAST(&journal->references);
        sane = reference.ticks > last->ticks && reference.monotonic_ns > last->monotonic_ns &&
               reference.monotonic_ns - journal->references.items[0].monotonic_ns < MAX_SPAN_NS;
    }
    if (sane)
        ARRAY_PUSH(&journal->references, reference);
}

static bool add_thread(struct read_ahead *ahead, const struct journal_chunk *chunk, uint64_t offset)
{
    struct journal *journal = ahead->journal;
    struct journal_thread thread = {.tail_offset = offset + chunk->offset};
    uint32_t size = journal->header.version == 1 ? JOURNAL_TAIL_V1_BYTES : sizeof thread.tail;
    if (chunk->id != journal->threads.count || chunk->size < (uint64_t)chunk->offset + size ||
        journal->header.purpose == JOURNAL_SUMMARY ||
        !read_at(ahead, &thread.tail, size, thread.tail_offset))
        return false;
    thread.room =
        (struct journal_extent){thread.tail_offset + size, chunk->size - chunk->offset - size};
    ARRAY_PUSH(&journal->threads, thread);
    return true;
}

static bool add_summary(struct read_ahead *ahead, const struct journal_chunk *chunk,
                        uint64_t offset)
{
    struct journal *journal = ahead->journal;
    if (journal->header.purpose != JOURNAL_SUMMARY || journal->summary ||
        chunk->size != summary_size(journal->routines.count))
        return false;
    struct journal_summary *summary = journal->summary = allocate(chunk->size, 1);
    if (!read_at(ahead, summary, chunk->size, offset) ||
        summary->checksum != summary_checksum(summary, chunk->size))
        return false;
    ARRAY_PUSH(&journal->threads, (struct journal_thread){summary->tail});
    return true;
}

static bool add_definition(struct read_ahead *ahead, const struct journal_chunk *chunk,
                           uint64_t offset)
{
    struct journal *journal = ahead->journal;
    char *data = allocate((size_t)chunk->size + 4 * (size_t)NUMBER_BYTES, 1);
    if (!read_at(ahead, data, chunk->size, offset)) {
        free(data);
        return false;
    }
    ARRAY_PUSH(&journal->definitions,
               (struct journal_definition){chunk->type, chunk->id, chunk->size, data});
    journal->site_count += chunk->type == CHUNK_SITE || chunk->type == CHUNK_SITE_TEXT;
    journal->site_count += chunk->type == CHUNK_SITES ? MINIMUM(chunk->id, chunk->size) : 0;
    journal->group_count += chunk->type == CHUNK_GROUP;
    journal->comm_count += chunk->type == CHUNK_COMM;
    journal->file_count += chunk->type == CHUNK_FILE;
    journal->counter_count += chunk->type == CHUNK_COUNTER && journal->counter_count < MAX_COUNTERS;
    if (chunk->type == CHUNK_ROUTINE)
        ARRAY_PUSH(&journal->routines, routine_classify(data));
    return true;
}

/* False if the chunk is invalid. The caller has checked that it lies within the file. */
static bool add_chunk(struct read_ahead *ahead, const struct journal_chunk *chunk, uint64_t offset)
{
    struct journal *journal = ahead->journal;
    struct clock_reference reference;
    switch (chunk->type) {
    case CHUNK_EVENTS:
        if (chunk->id >= journal->threads.count)
            return false;
        ARRAY_PUSH(&journal->threads.items[chunk->id].extents,
                   (struct journal_extent){offset, chunk->size});
        return true;
    case CHUNK_STACK_SAMPLES:
        return chunk->id < journal->threads.count &&
               ARRAY_PUSH(&journal->threads.items[chunk->id].sample_extents,
                          (struct journal_extent){offset, chunk->size});
    case CHUNK_DEVICE_STREAM:
        return journal->header.purpose != JOURNAL_SUMMARY &&
               journal->device_streams.count < MAX_THREADS &&
               add_definition(ahead, chunk, offset) &&
               ARRAY_EXTEND(&journal->device_streams, journal->device_streams.count + 1);
    case CHUNK_DEVICE_WORK:
        return chunk->id < journal->device_streams.count &&
               ARRAY_PUSH(&journal->device_streams.items[chunk->id].extents,
                          (struct journal_extent){offset, chunk->size});
    case CHUNK_TAIL:
        return add_thread(ahead, chunk, offset);
    case CHUNK_CLOCK_REFERENCE:
        if (chunk->size != sizeof reference ||
            !read_at(ahead, &reference, sizeof reference, offset))
            return false;
        add_reference(journal, reference);
        return true;
    case CHUNK_COSTS:
        return chunk->size == sizeof journal->costs &&
               read_at(ahead, &journal->costs, sizeof journal->costs, offset);
    case CHUNK_SUMMARY:
        return add_summary(ahead, chunk, offset);
    default:
        return chunk->type > CHUNK_CLOCK_REFERENCE && chunk->type < CHUNK_TYPES_END &&
               add_definition(ahead, chunk, offset);
    }
}

bool journal_open(struct journal *journal, const char *path, struct error *error)
{
    if (!journal_peek(journal, path, error))
        return false;
    journal->site_count = 1;
    ARRAY_PUSH(&journal->routines, routine_classify(""));
    bool valid = true;
    uint64_t offset = JOURNAL_HEADER_BYTES;
    struct journal_chunk chunk = {0};
    struct read_ahead ahead = {journal};
    while (valid && !journal->summary && read_at(&ahead, &chunk, sizeof chunk, offset) &&
           chunk.size <= JOURNAL_MAX_CHUNK_BYTES &&
           offset + sizeof chunk + chunk.size <= journal->size_bytes) {
        valid = add_chunk(&ahead, &chunk, offset + sizeof chunk);
        offset += valid ? sizeof chunk + ((uint64_t)chunk.size + 7) / 8 * 8 : 0;
    }
    add_reference(journal, journal->header.heartbeats[journal->header.heartbeat_count % 2]);
    /* A killed run may end in the middle of a chunk, which is no damage. An invalid chunk is. */
    journal->damaged = journal->header.sealed_bytes
                           ? offset < journal->header.sealed_bytes
                           : !valid || chunk.size > JOURNAL_MAX_CHUNK_BYTES;
    if (journal->header.purpose == JOURNAL_SUMMARY && !journal->threads.count)
        return FAIL(error, "%s has no totals that are whole", path);
    if (journal->references.count < 2 || !journal->threads.count ||
        !journal->threads.items[0].tail.begin_ticks)
        return FAIL(error, "%s ends before its first event", path);
    return true;
}

void journal_close(struct journal *journal)
{
    if (journal->fd >= 0)
        close(journal->fd);
    for (size_t i = 0; i < journal->threads.count; i++) {
        ARRAY_FREE(&journal->threads.items[i].extents);
        ARRAY_FREE(&journal->threads.items[i].sample_extents);
    }
    for (size_t i = 0; i < journal->definitions.count; i++)
        free(journal->definitions.items[i].data);
    FOR_EACH (struct journal_device_stream, stream, &journal->device_streams)
        ARRAY_FREE(&stream->extents);
    ARRAY_FREE(&journal->device_streams);
    ARRAY_FREE(&journal->threads);
    ARRAY_FREE(&journal->definitions);
    ARRAY_FREE(&journal->references);
    ARRAY_FREE(&journal->routines);
    free(journal->summary);
    journal->summary = NULL;
    journal->fd = -1;
}

enum journal_liveness journal_liveness(const struct journal *journal)
{
    /* Longer than a network file system takes to show another node's writes. */
    enum { SILENCE_S = 90 };
    const struct journal_header *header = &journal->header;
    bool unheld = flock(journal->fd, LOCK_SH | LOCK_NB) == 0;
    if (!unheld && errno == EWOULDBLOCK)
        return JOURNAL_LIVE;
    flock(journal->fd, LOCK_UN);
    if (header->sealed_bytes)
        return JOURNAL_ENDED;
    /* Some parallel file systems keep locks within a node. */
    char host[sizeof header->host] = "";
    gethostname(host, sizeof host - 1);
    if (unheld && header->locked && strcmp(host, header->host) == 0)
        return JOURNAL_ENDED;
    return time(NULL) - header->heartbeats[header->heartbeat_count % 2].wall_ns / 1000000000 <
                   SILENCE_S
               ? JOURNAL_PRESUMED_LIVE
               : JOURNAL_PRESUMED_DEAD;
}

uint64_t journal_last_ticks(const struct journal *journal)
{
    uint64_t ticks = ARRAY_LAST(&journal->references)->ticks;
    FOR_EACH (const struct journal_thread, thread, &journal->threads)
        ticks = MAXIMUM(ticks, MAXIMUM(thread->tail.call_ticks, thread->tail.totals.to));
    return ticks;
}

void journal_clock_seek(struct journal_clock *clock, uint64_t ticks)
{
    const struct clock_reference *references = clock->journal->references.items;
    size_t last = clock->journal->references.count - 1, low = 0, high = last;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(references[middle].ticks <= ticks ? &low : &high) = middle;
    }
    clock->from_ticks = low == 0 ? 0 : references[low].ticks;
    clock->to_ticks = references[high].ticks;
    /* Past the last reference, the average rate of the run is safer than the latest one. */
    bool beyond = ticks >= references[last].ticks;
    const struct clock_reference *base = &references[beyond ? last : low],
                                 *from = &references[beyond ? 0 : low], *to = &references[high];
    if (beyond) {
        clock->from_ticks = references[last].ticks;
        clock->to_ticks = UINT64_MAX;
    }
    clock->base_ticks = base->ticks;
    clock->base_ns = references[0].wall_ns + (base->monotonic_ns - references[0].monotonic_ns);
    clock->ns_per_tick =
        (double)(to->monotonic_ns - from->monotonic_ns) / (double)(to->ticks - from->ticks);
}
