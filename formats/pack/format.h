/* The layout of a pack, poptrace's compressed file for a whole trace. doc/formats.md describes it.
 *
 *   header | the blocks of each thread | those of each rank's device work | the index
 *
 * Each block and the index are a zlib stream.
 *
 * The index holds the definitions, a summary of each thread, and the size and CRC-32 of each block.
 * The header holds the CRC-32 of the index and its own, so every byte is checked. */
#ifndef FORMATS_PACK_FORMAT_H
#define FORMATS_PACK_FORMAT_H

#include "common/staging.h"
#include "formats/model/derived.h"
#include "formats/model/trace.h"
#include <stdint.h>

#define PACK_MAGIC "POPPACK\n"
#define PACK_VERSION 2 /* version 1 has no samples and no streams, and texts for a call tree */

struct pack_header {
    char magic[8];
    uint32_t version;
    uint32_t index_crc;
    uint64_t index_offset, index_bytes, index_plain_bytes;
    uint32_t unused;
    uint32_t crc; /* of what precedes it */
};

/* Where a zlib stream lies in the file. `plain_bytes` is its size once decompressed. */
struct pack_extent {
    uint64_t offset, bytes, plain_bytes;
    uint32_t crc;
};

/* read.c */
bool pack_read(const char *path, struct trace *trace, struct error *error);

/* write.c. This may consume the trace's steps, so the trace can only be freed afterwards. */
bool pack_write(struct trace *trace, const struct derived *derived, const struct staging *staging,
                const char *name, struct error *error);

#endif
