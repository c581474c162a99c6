/* What a heartbeat writes to a journal, and when. Every write of every rank goes to the servers of
 * a parallel file system, so a tail is saved only if it has changed, and signs of life are rare. */
#include "formats/journal/writer_internal.h"

#include "common/files.h"
#include "formats/journal/sums.h"

#include <errno.h>

#define MS_NS INT64_C(1000000)

enum {
    HOLDING_MS = 1000, /* how long chunks wait, on a local disk or if an archive is to follow */
    MOST_SILENCE_MS = 2000, /* of such a journal */
};

uint32_t journal_silence_ms(const struct journal_writer *writer, int64_t idle_ns)
{
    if (writer->mapped)
        return JOURNAL_HEARTBEAT_MS;
    if (writer->purpose != JOURNAL_FOR_ARCHIVE)
        return JOURNAL_SPARING_MS;
    return (uint32_t)CLAMP(idle_ns / MS_NS / 16, JOURNAL_HEARTBEAT_MS, MOST_SILENCE_MS);
}

static void write_held(struct journal_writer *writer, int64_t now_ns)
{
    if (writer->held_bytes && journal_may_grow(writer, writer->held_bytes))
        journal_put(writer, writer->held, writer->held_bytes);
    writer->held_bytes = 0;
    writer->held_written_ns = now_ns;
}

bool journal_hold(struct journal_writer *writer, const void *chunks, size_t size)
{
    if (writer->held_bytes + size > HELD_BYTES && writer->purpose != JOURNAL_SUMMARY)
        write_held(writer, writer->held_written_ns);
    if (writer->failure || writer->held_bytes + size > HELD_BYTES)
        return false;
    memcpy(writer->held + writer->held_bytes, chunks, size);
    writer->held_bytes += size;
    return true;
}

bool journal_write_held(struct journal_writer *writer)
{
    if (!journal_lock(writer))
        return false;
    write_held(writer, writer->held_written_ns);
    bool written = !writer->failure;
    journal_unlock(writer);
    return written;
}

void journal_set_function_sums(struct journal_writer *writer,
                               const struct journal_function_sums *sums, size_t count)
{
    if (!journal_lock(writer))
        return;
    memcpy(writer->function_sums, sums, count * sizeof *sums);
    writer->function_count = count;
    journal_unlock(writer);
}

/* The second sample of that track in a summary, or NULL. */
static struct journal_sample *second_sample(const struct journal_writer *writer, uint32_t track)
{
    unsigned found = 0;
    for (size_t at = JOURNAL_HEADER_BYTES; at < writer->held_bytes;) {
        struct journal_chunk *chunk = (void *)(writer->held + at);
        if (chunk->type == CHUNK_SAMPLE && chunk->id == track && ++found == 2)
            return (void *)(chunk + 1);
        at += sizeof *chunk + ((size_t)chunk->size + 7) / 8 * 8;
    }
    return NULL;
}

void journal_append_later(struct journal_writer *writer, enum chunk_type type, uint32_t id,
                          const void *data, size_t size)
{
    struct {
        struct journal_chunk chunk;
        union {
            struct clock_reference reference;
            struct journal_sample sample;
        };
    } whole = {{type, id, (uint32_t)size, 0}};
    memcpy(&whole.reference, data, size);
    bool is_summary = writer->purpose == JOURNAL_SUMMARY;
    if ((is_summary && type == CHUNK_CLOCK_REFERENCE) || !journal_lock(writer))
        return;
    struct journal_sample *kept = is_summary ? second_sample(writer, id) : NULL;
    if (kept)
        *kept =
            (struct journal_sample){whole.sample.ticks, MAXIMUM(kept->value, whole.sample.value)};
    else
        journal_hold(writer, &whole, sizeof whole.chunk + size);
    journal_unlock(writer);
}

/* Copies a private tail to the file. The records go before the count of them, so a kill in between
 * leaves a consistent tail. The last record is written again, as more polls may have joined it. */
static bool write_tail(struct journal_writer *writer, const struct journal_stream *stream,
                       const struct journal_tail *tail)
{
    uint32_t from = stream->saved.used - MINIMUM(stream->saved.used, sizeof(struct poll_run));
    return journal_holds_file(writer) &&
           file_write_at(writer->fd, stream->records + from, tail->used - from,
                         stream->file_offset + sizeof *tail + from) &&
           file_write_at(writer->fd, tail, sizeof *tail, stream->file_offset);
}

/* Whether any tail has changed since the last call. A thread may be writing its own meanwhile, and
 * what is then missed is found by the next heartbeat. */
__attribute__((no_sanitize("thread"))) static bool save_tails(struct journal_writer *writer)
{
    bool changed = false;
    for (struct journal_stream *stream = writer->streams; stream; stream = stream->next) {
        uint32_t used = __atomic_load_n(&stream->tail->used, __ATOMIC_ACQUIRE);
        struct journal_tail tail = *stream->tail;
        tail.used = used;
        if (memcmp(&tail, &stream->saved, sizeof tail) == 0)
            continue;
        changed = true;
        if (writer->purpose == JOURNAL_SUMMARY || write_tail(writer, stream, &tail))
            stream->saved = tail;
    }
    return changed;
}

/* With one write, of a few KiB. If the file cannot grow, it stays as it was last saved. */
static void write_summary(struct journal_writer *writer, struct clock_reference now)
{
    size_t routines = MINIMUM(writer->routine_count + 1, (size_t)SUMMARY_MAX_ROUTINES);
    struct journal_chunk *chunk = (void *)(writer->held + writer->held_bytes);
    if (writer->function_count) {
        *chunk = (struct journal_chunk){
            CHUNK_FUNCTION_SUMS, 0,
            (uint32_t)(writer->function_count * sizeof *writer->function_sums), 0};
        chunk = mempcpy(chunk + 1, writer->function_sums, chunk->size);
    }
    *chunk = (struct journal_chunk){CHUNK_SUMMARY, 0, (uint32_t)summary_size(routines), 0};
    sums_gather(writer->streams, now.ticks, routines, (void *)(chunk + 1));
    uint64_t size_bytes = (uint64_t)((uint8_t *)(chunk + 1) - writer->held) + chunk->size;
    writer->header->sealed_bytes = writer->finalized ? size_bytes : 0;
    writer->header_written_ns = now.monotonic_ns;
    if (!journal_may_grow(writer, size_bytes - writer->size_bytes))
        return;
    if (file_write_at(writer->fd, writer->held, size_bytes, 0))
        writer->size_bytes = size_bytes;
    else
        journal_fail(writer, errno);
}

static void write_header(struct journal_writer *writer, int64_t now_ns)
{
    writer->header->sealed_bytes = writer->finalized ? writer->size_bytes : 0;
    writer->header->silence_ms = journal_silence_ms(writer, now_ns - writer->changed_ns);
    writer->header_written_ns = now_ns;
    if (!writer->mapped && journal_holds_file(writer))
        file_write_at(writer->fd, writer->header, sizeof *writer->header, 0);
}

/* Heartbeats come a little early or late, so a wait counts as over slightly before its end. */
static bool has_passed(int64_t waited_ns, int64_t length_ms)
{
    return waited_ns >= (length_ms - JOURNAL_HEARTBEAT_MS / 2) * MS_NS;
}

static void save_what_is_due(struct journal_writer *writer, struct clock_reference now)
{
    int64_t now_ns = now.monotonic_ns, header_age_ns = now_ns - writer->header_written_ns,
            held_age_ns = now_ns - writer->held_written_ns;
    if (writer->purpose == JOURNAL_SUMMARY) {
        bool is_stale = writer->changed_ns > writer->header_written_ns;
        int64_t period_ms = summary_period_ms(writer->header_written_ns - writer->first_ns);
        if (has_passed(header_age_ns, is_stale ? period_ms : JOURNAL_SPARING_MS))
            write_summary(writer, now);
    } else if (writer->purpose == JOURNAL_FOR_ARCHIVE || writer->mapped) {
        if (has_passed(held_age_ns,
                       writer->mapped && writer->purpose == JOURNAL_FOR_ARCHIVE ? 0 : HOLDING_MS))
            write_held(writer, now_ns);
        if (writer->finalized || writer->changed_ns == now_ns ||
            has_passed(header_age_ns, writer->header->silence_ms))
            write_header(writer, now_ns);
    } else if (has_passed(MINIMUM(header_age_ns, held_age_ns), JOURNAL_SPARING_MS)) {
        /* The two take turns. Either shows a reader that the rank lives. */
        if (writer->held_bytes && held_age_ns >= header_age_ns)
            write_held(writer, now_ns);
        else
            write_header(writer, now_ns);
    }
}

static void beat(struct journal_writer *writer, struct clock_reference now, bool saves_all)
{
    struct journal_header *header = writer->header;
    if (writer->fd < 0)
        return;
    header->heartbeats[(header->heartbeat_count + 1) % 2] = now;
    __atomic_store_n(&header->heartbeat_count, header->heartbeat_count + 1, __ATOMIC_RELEASE);
    writer->first_ns = writer->first_ns ? writer->first_ns : now.monotonic_ns;
    if (!writer->mapped && save_tails(writer))
        writer->changed_ns = now.monotonic_ns;
    if (!saves_all) {
        save_what_is_due(writer, now);
    } else if (writer->purpose == JOURNAL_SUMMARY) {
        write_summary(writer, now);
    } else {
        write_held(writer, now.monotonic_ns);
        write_header(writer, now.monotonic_ns);
    }
}

void journal_heartbeat(struct journal_writer *writer, struct clock_reference now)
{
    if (!journal_lock(writer))
        return;
    beat(writer, now, false);
    journal_unlock(writer);
}

void journal_save(struct journal_writer *writer, struct clock_reference now)
{
    if (!journal_lock(writer))
        return;
    beat(writer, now, true);
    journal_unlock(writer);
}

void journal_mark_finalized(struct journal_writer *writer, bool finalized,
                            struct clock_reference now)
{
    if (!journal_lock(writer))
        return;
    writer->finalized = finalized;
    beat(writer, now, true);
    journal_unlock(writer);
}

void journal_seal(struct journal_writer *writer, struct clock_reference now)
{
    if (!journal_lock(writer))
        return;
    writer->finalized = true;
    beat(writer, now, true);
    journal_detach(writer);
    journal_unlock(writer);
}
