/* The pack: a trace in one file, linked if --memory allowed. doc/formats.md describes it.
 *
 *   header | the blocks of each thread, a zlib stream each | the index, a zlib stream
 *
 * Every byte is under a CRC-32: the header's own, the index's in the header, the blocks' in the
 * index. */
#ifndef FORMATS_PACK_FORMAT_H
#define FORMATS_PACK_FORMAT_H

#include <stdint.h>

#define PACK_MAGIC "POPPACK\n"
#define PACK_VERSION 1

struct pack_header {
    char magic[8];
    uint32_t version;
    uint32_t index_crc;
    uint64_t index_offset, index_bytes, index_plain_bytes;
    uint32_t unused;
    uint32_t crc; /* of what precedes it */
};

struct pack_extent {
    uint64_t offset, bytes, plain_bytes;
    uint32_t crc;
};

#endif
