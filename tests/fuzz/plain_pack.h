/* Makes a real pack out of the fuzzer's input. A mutated pack would always fail its checksums, so
 * the fuzzer mutates an uncompressed form instead: a series of parts, each after its 16-bit length.
 * The first is the index without its list of blocks, and the others are the blocks. */
#ifndef TESTS_FUZZ_PLAIN_PACK_H
#define TESTS_FUZZ_PLAIN_PACK_H

#include "formats/model/definitions_codec.h"
#include "formats/pack/format.h"

#include <string.h>
#include <zlib.h>

static inline uint32_t plain_pack_append(byte_array *pack, const uint8_t *data, size_t size)
{
    uLongf packed = compressBound(size);
    ARRAY_RESERVE(pack, pack->count + packed);
    if (compress2(ARRAY_END(pack), &packed, data, size, 0) != Z_OK)
        abort();
    pack->count += packed;
    return (uint32_t)crc32_z(0, pack->items + pack->count - packed, packed);
}

/* False if the input starts like a real pack. The caller then reads it unchanged. */
static inline bool plain_pack_compress(const uint8_t *data, size_t size, byte_array *pack)
{
    struct pack_header header = {.version = PACK_VERSION};
    byte_array index = {0};
    if (size < 2 || memcmp(data, PACK_MAGIC, 2) == 0)
        return false;
    ARRAY_EXTEND(pack, sizeof header);
    for (size_t at = 0, length; at + 2 <= size; at += 2 + length) {
        size_t before = pack->count;
        length = MINIMUM((size_t)(data[at] | data[at + 1] << 8), size - at - 2);
        if (at == 0) {
            bytes_append(&index, data + 2, length);
            continue;
        }
        uint32_t crc = plain_pack_append(pack, data + at + 2, length);
        codec_put(&index, pack->count - before);
        codec_put(&index, length);
        codec_put(&index, crc);
    }
    memcpy(header.magic, PACK_MAGIC, sizeof header.magic);
    header.index_offset = pack->count;
    header.index_crc = plain_pack_append(pack, index.items, index.count);
    header.index_bytes = pack->count - header.index_offset;
    header.index_plain_bytes = index.count;
    header.crc = (uint32_t)crc32_z(0, (const Bytef *)&header, offsetof(struct pack_header, crc));
    memcpy(pack->items, &header, sizeof header);
    ARRAY_FREE(&index);
    return true;
}

#endif
