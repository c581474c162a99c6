/* Writes a matched trace as a pack. */
#include "formats/pack/format.h"

#include "common/parallel.h"
#include "common/progress.h"
#include "formats/model/block.h"
#include "formats/model/definitions_codec.h"
#include "formats/model/partition.h"

#include <zlib.h>

enum { BATCH_BLOCKS = 64 };

/* Blocks are compressed in parallel, a batch at a time, and written in order. So the file does not
 * depend on --jobs. */
struct packing {
    struct trace *trace;
    FILE *file;
    byte_array index;
    uint64_t offset;
    const struct block *batch[BATCH_BLOCKS];
    byte_array packed[BATCH_BLOCKS];
    size_t batch_count, batch_bytes;
};

/* Compresses `data` as one zlib stream with two strategies. The first `repetitive` bytes get the
 * usual one. The rest are times, which hardly repeat: they get Huffman codes of their own, and no
 * search for short repetitions, which would only slow down writing and reading. */
static bool deflate_parts(const uint8_t *data, size_t repetitive, size_t size, byte_array *packed,
                          struct error *error)
{
    z_stream stream = {0};
    bool done = deflateInit(&stream, Z_DEFAULT_COMPRESSION) == Z_OK;
    size_t room = deflateBound(&stream, size) + 64;
    ARRAY_RESERVE(packed, room);
    stream.next_in = (Bytef *)data;
    stream.avail_in = (uInt)repetitive;
    stream.next_out = packed->items;
    stream.avail_out = (uInt)room;
    done = done && deflate(&stream, Z_BLOCK) == Z_OK &&
           deflateParams(&stream, Z_DEFAULT_COMPRESSION, Z_FILTERED) == Z_OK;
    stream.avail_in = (uInt)(size - repetitive);
    done = done && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    packed->count = stream.total_out;
    deflateEnd(&stream);
    return done || FAIL(error, "zlib cannot compress the trace");
}

static bool deflate_block(const struct trace *trace, const struct block *block, byte_array *packed,
                          struct error *error)
{
    byte_array buffer = {0};
    const uint8_t *data = store_view(&trace->storage.store, &block->chunk, &buffer, error);
    bool done = data && deflate_parts(data, (size_t)(block_view(data).times - data),
                                      block->chunk.size, packed, error);
    ARRAY_FREE(&buffer);
    progress_add(block->steps);
    return done;
}

static bool compress_block(void *context, size_t index, unsigned worker UNUSED, struct error *error)
{
    struct packing *packing = context;
    return deflate_block(packing->trace, packing->batch[index], &packing->packed[index], error);
}

/* Where the trace is divided, each process compresses its own blocks, and replaces each by this
 * header and the zlib stream. They are then fetched and written in order. */
struct deflated {
    uint64_t plain_bytes, bytes;
};

static bool replace_block(struct trace *trace, struct block *block, const byte_array *packed,
                          struct error *error)
{
    struct deflated sizes = {block->chunk.size, packed->count};
    byte_array fresh = {0};
    ARRAY_RESERVE(&fresh, sizeof sizes + packed->count);
    bytes_append(&fresh, &sizes, sizeof sizes);
    bytes_append(&fresh, packed->items, packed->count);
    store_drop(&trace->storage.store, &block->chunk);
    return store_adopt(&trace->storage.store, fresh.items, fresh.count, &block->chunk, error);
}

static bool deflate_thread(void *context, size_t index, unsigned worker UNUSED, struct error *error)
{
    struct trace *trace = context;
    byte_array packed = {0};
    bool done = true;
    FOR_EACH (struct block, block, &trace->threads.items[index].blocks)
        done = done && deflate_block(trace, block, &packed, error) &&
               replace_block(trace, block, &packed, error);
    ARRAY_FREE(&packed);
    return done;
}

static bool deflate_own_blocks(const struct trace *trace, void *data UNUSED, struct error *error)
{
    progress_stage("packing", trace_steps(trace));
    return parallel_for(trace->threads.count, trace->storage.resources.jobs, deflate_thread,
                        (struct trace *)trace, error);
}

static uint32_t put_bytes(struct packing *packing, const void *bytes, size_t count)
{
    fwrite(bytes, 1, count, packing->file);
    packing->offset += count;
    return (uint32_t)crc32_z(0, bytes, count);
}

static void put_block(struct packing *packing, const void *bytes, struct deflated sizes)
{
    codec_put(&packing->index, sizes.bytes);
    codec_put(&packing->index, sizes.plain_bytes);
    codec_put(&packing->index, put_bytes(packing, bytes, sizes.bytes));
}

static bool write_batch(struct packing *packing, struct error *error)
{
    if (!parallel_for(packing->batch_count, packing->trace->storage.resources.jobs, compress_block,
                      packing, error))
        return false;
    for (size_t i = 0; i < packing->batch_count; i++) {
        put_block(packing, packing->packed[i].items,
                  (struct deflated){packing->batch[i]->chunk.size, packing->packed[i].count});
        ARRAY_FREE(&packing->packed[i]);
    }
    packing->batch_count = packing->batch_bytes = 0;
    return true;
}

static void describe_thread(byte_array *index, const struct thread *thread)
{
    codec_put_time(index, thread->init_leave_ns);
    codec_put_time(index, thread->finalize_enter_ns);
    codec_put(index, thread->calls);
    codec_put(index, ((unsigned)thread->communicates | (unsigned)thread->stopped << 1) |
                         (thread->has_regions ? 4U : 0));
    codec_put(index, thread->off.count);
    FOR_EACH (const struct interval, gap, &thread->off) {
        codec_put_time(index, gap->from_ns);
        codec_put_time(index, gap->to_ns);
    }
    codec_put(index, thread_block_count(thread));
}

static bool write_blocks(struct packing *packing, struct error *error)
{
    const struct trace *trace = packing->trace;
    FOR_EACH (const struct thread, thread, &trace->threads) {
        for (size_t i = 0; i < thread->blocks.count && !ferror(packing->file); i++) {
            packing->batch[packing->batch_count++] = &thread->blocks.items[i];
            packing->batch_bytes += thread->blocks.items[i].chunk.size;
            if ((packing->batch_count == BATCH_BLOCKS ||
                 packing->batch_bytes > trace_memory_share(trace)) &&
                !write_batch(packing, error))
                return false;
        }
    }
    return write_batch(packing, error);
}

static bool collect_blocks(struct packing *packing, struct error *error)
{
    struct trace *trace = packing->trace;
    if (!partition_run(trace, deflate_own_blocks, NULL, 0, error))
        return false;
    FOR_EACH (const struct thread, thread, &trace->threads) {
        for (size_t i = 0; i < thread_block_count(thread) && !ferror(packing->file); i++) {
            const struct deflated *block =
                (const void *)thread_block(trace, thread, i, &packing->packed[0], error);
            if (!block)
                return false;
            put_block(packing, block + 1, *block);
        }
    }
    return true;
}

static bool write_work(struct packing *packing, struct error *error)
{
    const struct trace *trace = packing->trace;
    byte_array *buffer = &packing->packed[0], *packed = &packing->packed[1];
    for (int32_t rank = 0; rank < (int32_t)trace->devices.ranks.count; rank++) {
        codec_put(&packing->index, work_block_count(trace, rank));
        for (size_t i = 0, size; i < work_block_count(trace, rank); i++) {
            const uint8_t *block = work_block(trace, rank, i, buffer, &size, error);
            if (!block || !deflate_parts(block, size, size, packed, error))
                return false;
            put_block(packing, packed->items, (struct deflated){size, packed->count});
        }
    }
    return true;
}

static bool write_all(struct packing *packing, struct error *error)
{
    struct pack_header header = {.version = PACK_VERSION};
    memcpy(header.magic, PACK_MAGIC, sizeof header.magic);
    packing->offset = sizeof header;
    fwrite(&header, sizeof header, 1, packing->file);
    definitions_put(&packing->index, packing->trace);
    for (size_t i = 0; i < packing->trace->threads.count; i++)
        describe_thread(&packing->index, &packing->trace->threads.items[i]);
    if (!(partition_is_divided(packing->trace) ? collect_blocks : write_blocks)(packing, error) ||
        !write_work(packing, error))
        return false;
    const byte_array *index = &packing->index;
    if (!deflate_parts(index->items, index->count, index->count, &packing->packed[0], error))
        return false;
    header.index_offset = packing->offset;
    header.index_bytes = packing->packed[0].count;
    header.index_plain_bytes = index->count;
    header.index_crc = put_bytes(packing, packing->packed[0].items, packing->packed[0].count);
    header.crc = (uint32_t)crc32_z(0, (const Bytef *)&header, offsetof(struct pack_header, crc));
    if (fseek(packing->file, 0, SEEK_SET) == 0)
        fwrite(&header, sizeof header, 1, packing->file);
    return true;
}

bool pack_write(struct trace *trace, const struct derived *derived UNUSED,
                const struct staging *staging, const char *name, struct error *error)
{
    struct packing packing = {.trace = trace, .file = staging_open(staging, name, error)};
    if (!packing.file)
        return false;
    progress_stage("packing", trace_steps(trace));
    bool written = write_all(&packing, error);
    for (size_t i = 0; i < BATCH_BLOCKS; i++)
        ARRAY_FREE(&packing.packed[i]);
    ARRAY_FREE(&packing.index);
    return staging_close(packing.file, name, error) && written &&
           staging_publish(staging, name, error);
}
