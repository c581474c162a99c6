/* Reads a pack into an empty trace. One that is damaged anywhere is refused. */
#include "formats/pack/format.h"

#include "common/files.h"
#include "common/parallel.h"
#include "common/progress.h"
#include "formats/model/cursor.h"
#include "formats/model/device_work.h"
#include "formats/model/encoder.h"
#include "formats/model/partition.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* No zlib stream grows by more than this factor, so a larger declared size is damage. */
#define MOST_EXPANSION 1032

struct stored_block {
    struct pack_extent extent;
    struct thread *thread;
    struct block *block;
    struct interval time;
    uint32_t samples;
};

struct unpacking {
    struct trace *trace;
    int fd;
    ARRAY(struct stored_block) blocks;
};

/* If it succeeds, the caller frees `*plain`. */
static bool inflate_extent(const struct unpacking *unpacking, const struct pack_extent *extent,
                           uint8_t **plain, struct error *error)
{
    if (extent->plain_bytes / MOST_EXPANSION > extent->bytes ||
        extent->bytes > 2 * extent->plain_bytes + 1024)
        return FAIL(error, "it is damaged: it declares impossible sizes");
    if (extent->plain_bytes > 2 * trace_memory_share(unpacking->trace))
        return FAIL(error, "a part of it takes %" PRIu64 " MiB, too much for --memory",
                    extent->plain_bytes >> 20);
    uint8_t *packed = allocated(malloc(extent->bytes + 1));
    *plain = allocated(malloc(extent->plain_bytes + 1));
    uLongf size = extent->plain_bytes;
    bool inflated = file_read_at(unpacking->fd, packed, extent->bytes, extent->offset) ||
                    FAIL(error, "%s", strerror(errno));
    inflated = inflated && ((crc32_z(0, packed, extent->bytes) == extent->crc &&
                             uncompress(*plain, &size, packed, extent->bytes) == Z_OK &&
                             size == extent->plain_bytes) ||
                            FAIL(error,
                                 "it is damaged: the checksum of bytes %" PRIu64 " to %" PRIu64
                                 " is wrong (copy it again)",
                                 extent->offset, extent->offset + extent->bytes));
    free(packed);
    if (!inflated)
        free(*plain);
    return inflated;
}

static bool load_block(void *context, size_t index, unsigned worker UNUSED, struct error *error)
{
    struct unpacking *unpacking = context;
    struct stored_block *stored = &unpacking->blocks.items[index];
    uint8_t *data;
    if (!inflate_extent(unpacking, &stored->extent, &data, error))
        return false;
    if (!block_is_valid(unpacking->trace, data, stored->extent.plain_bytes, &stored->time)) {
        free(data);
        return FAIL(error, "it is damaged: a block of rank %d makes no sense",
                    stored->thread->rank);
    }
    stored->block->steps = block_view(data).header->steps;
    stored->samples = block_view(data).header->samples;
    progress_add(stored->extent.bytes);
    return store_adopt(&unpacking->trace->storage.store, data, stored->extent.plain_bytes,
                       &stored->block->chunk, error);
}

static void get_thread(struct codec_in *in, struct thread *thread, size_t *blocks_left)
{
    thread->init_leave_ns = codec_get_time(in);
    thread->finalize_enter_ns = codec_get_time(in);
    thread->calls = codec_get(in, UINT64_MAX);
    uint64_t flags = codec_get(in, 8);
    thread->communicates = flags & 1;
    thread->stopped = flags & 2;
    thread->has_regions = flags & 4;
    for (size_t left = codec_get_count(in); left > 0 && !in->failed; left--) {
        struct interval gap;
        gap.from_ns = codec_get_time(in);
        gap.to_ns = codec_get_time(in);
        in->failed |= gap.from_ns == NO_TIME || gap.to_ns < gap.from_ns;
        ARRAY_PUSH(&thread->off, gap);
    }
    size_t blocks = codec_get(in, *blocks_left + 1);
    *blocks_left -= blocks;
    ARRAY_EXTEND(&thread->blocks, blocks);
}

/* Gives the extent that begins at `*offset`, and moves that to its end. */
static struct pack_extent get_extent(struct codec_in *in, uint64_t *offset, uint64_t end_offset)
{
    struct pack_extent extent = {.offset = *offset};
    *offset += extent.bytes = codec_get(in, end_offset - *offset + 1);
    extent.plain_bytes = codec_get(in, UINT32_MAX);
    extent.crc = (uint32_t)codec_get(in, UINT64_C(1) << 32);
    return extent;
}

static bool load_work(const struct unpacking *unpacking, struct codec_in *in, uint64_t *offset,
                      uint64_t end_offset, struct error *error)
{
    struct trace *trace = unpacking->trace;
    for (int32_t rank = 0; rank < (int32_t)trace->devices.ranks.count; rank++) {
        for (uint64_t left = codec_get(in, UINT32_MAX); left > 0 && !in->failed; left--) {
            struct pack_extent extent = get_extent(in, offset, end_offset);
            uint8_t *data;
            if (!in->failed && partition_owns(trace, rank) &&
                !(inflate_extent(unpacking, &extent, &data, error) &&
                  work_adopt_block(trace, rank, data, extent.plain_bytes, error)))
                return false;
        }
    }
    return true;
}

static bool parse_index(struct unpacking *unpacking, struct codec_in *in, uint64_t end_offset,
                        struct error *error)
{
    struct trace *trace = unpacking->trace;
    if (!definitions_get(in, trace, error))
        return false;
    /* Each block takes at least three bytes of the index, which limits what damage can allocate. */
    size_t blocks_left = (size_t)(in->end - in->at) / 3;
    FOR_EACH (struct thread, thread, &trace->threads)
        get_thread(in, thread, &blocks_left);
    uint64_t offset = sizeof(struct pack_header);
    FOR_EACH (struct thread, thread, &trace->threads) {
        for (size_t i = 0; i < thread->blocks.count && !in->failed; i++) {
            struct stored_block stored = {get_extent(in, &offset, end_offset), thread,
                                          &thread->blocks.items[i]};
            if (partition_owns(trace, thread->rank))
                ARRAY_PUSH(&unpacking->blocks, stored);
        }
    }
    if (!load_work(unpacking, in, &offset, end_offset, error))
        return false;
    return (!in->failed && in->at == in->end && offset == end_offset) ||
           FAIL(error, "its index is damaged");
}

static bool read_header(const struct unpacking *unpacking, struct pack_header *header,
                        struct error *error)
{
    struct stat status;
    if (fstat(unpacking->fd, &status) != 0 ||
        !file_read_at(unpacking->fd, header, sizeof *header, 0))
        return FAIL(error, "%s",
                    errno == ENODATA ? "the pack is cut short within its header" : strerror(errno));
    uint64_t size = unpacking->trace->size_bytes = (uint64_t)status.st_size;
    bool valid =
        crc32_z(0, (const Bytef *)header, offsetof(struct pack_header, crc)) == header->crc;
    if (header->version < 1 || header->version > PACK_VERSION)
        return FAIL(error, "it is %sa pack of version %u, and this poptrace reads up to version %d",
                    valid ? "" : "damaged, or ", header->version, PACK_VERSION);
    if (!valid || header->index_offset < sizeof *header)
        return FAIL(error, "it is damaged: the checksum of its header is wrong");
    if (header->index_offset > size || header->index_bytes > size - header->index_offset)
        return FAIL(error,
                    "the pack is cut short: it has %" PRIu64 " of its %" PRIu64
                    " bytes (copy it again)",
                    size, header->index_offset + header->index_bytes);
    return true;
}

static bool lies_within(int64_t time_ns, const struct thread *thread)
{
    return time_ns == NO_TIME || (time_ns >= thread->begin_ns && time_ns <= thread->end_ns);
}

/* Sums up each thread from its blocks, and checks that each block begins where the last ended. */
static bool chain_blocks(const struct unpacking *unpacking, struct error *error)
{
    const struct trace *trace = unpacking->trace;
    bool valid = true;
    FOR_EACH (const struct stored_block, stored, &unpacking->blocks) {
        struct thread *thread = stored->thread;
        valid &= !thread->steps || stored->time.from_ns == thread->end_ns;
        thread->begin_ns = thread->steps ? thread->begin_ns : stored->time.from_ns;
        thread->end_ns = stored->time.to_ns;
        thread->steps += stored->block->steps;
        thread->samples += stored->samples;
        valid &= thread->begin_ns >= trace->span.from_ns && thread->end_ns <= trace->span.to_ns &&
                 thread->end_ns - thread->begin_ns <= MAX_SPAN_NS;
    }
    FOR_EACH (const struct thread, thread, &trace->threads)
        valid &= !partition_owns(trace, thread->rank) ||
                 (lies_within(thread->init_leave_ns, thread) &&
                  lies_within(thread->finalize_enter_ns, thread));
    return valid || FAIL(error, "it is damaged: its blocks do not fit together");
}

static bool reencode_thread(void *context, size_t index, unsigned worker UNUSED,
                            struct error *error)
{
    struct trace *trace = context;
    struct thread *thread = &trace->threads.items[index], original = *thread;
    if (!partition_owns(trace, thread->rank))
        return true;

    *thread = thread_emptied(&original);
    struct encoder encoder;
    struct cursor cursor = cursor_open(trace, &original, error);
    encoder_init(&encoder, trace, thread, original.begin_ns);
    bool copied = true;
    while (copied && cursor_next(&cursor)) {
        encoder_copy_samples(&encoder, &cursor, ALL_TIME, 0);
        copied = encoder_append(&encoder, &cursor.step, error);
    }
    copied = cursor_close(&cursor) && copied && encoder_seal(&encoder, error);
    encoder_free(&encoder);
    thread_clear(trace, &original);
    return copied;
}

/* A replay needs one block of every thread in memory at once. A pack's blocks were sized for the
 * --memory of the command that wrote it. If they are too large for this one, and must be fetched
 * from the temporary file or another process, the threads are encoded again in smaller blocks. */
static bool fit_blocks(const struct unpacking *unpacking, struct error *error)
{
    struct trace *trace = unpacking->trace;
    size_t largest = 0;
    FOR_EACH (const struct stored_block, stored, &unpacking->blocks)
        largest = MAXIMUM(largest, stored->extent.plain_bytes);
    if (MINIMUM(largest * trace->threads.count,
                partition_is_divided(trace) ? SIZE_MAX : trace->storage.store.spilled_bytes) <=
        trace_memory_share(trace))
        return true;
    progress_stage("reading", trace_steps(trace));
    return parallel_for(trace->threads.count, trace->storage.resources.jobs, reencode_thread, trace,
                        error);
}

static bool read_all(struct unpacking *unpacking, struct error *error)
{
    struct pack_header header;
    if (!read_header(unpacking, &header, error))
        return false;
    struct pack_extent extent = {header.index_offset, header.index_bytes, header.index_plain_bytes,
                                 header.index_crc};
    uint8_t *index;
    if (!inflate_extent(unpacking, &extent, &index, error))
        return false;
    struct codec_in in = {index, index + extent.plain_bytes, false};
    bool parsed = parse_index(unpacking, &in, header.index_offset, error);
    free(index);
    progress_stage("reading", header.index_offset);
    return parsed &&
           parallel_for(unpacking->blocks.count, unpacking->trace->storage.resources.jobs,
                        load_block, unpacking, error) &&
           chain_blocks(unpacking, error) && fit_blocks(unpacking, error) &&
           partition_share_threads(unpacking->trace, error) && work_settle(unpacking->trace, error);
}

bool pack_read(const char *path, struct trace *trace, struct error *error)
{
    struct unpacking unpacking = {.trace = trace, .fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (unpacking.fd < 0)
        return FAIL(error, "%s", strerror(errno));
    bool read = read_all(&unpacking, error);
    close(unpacking.fd);
    ARRAY_FREE(&unpacking.blocks);
    return read;
}
