/* The encoding of a block: consecutive steps of one thread, in memory and in packs.
 *
 *   header | ops | samples | shapes | a 16-bit shape index per step | times | counters | padding
 *
 * A shape is a step without its times. Programs repeat themselves, so a block lists each distinct
 * shape once, and a step then costs an index and two times: the length of the burst before it, and
 * its own length. Ops are not compressed. That lets a cursor point into the block, and lets a
 * reader fill in the source and tag of a non-blocking receive when it reaches the completion.
 *
 * The samples are those that were taken in the time of the block, in order. */
#ifndef FORMATS_MODEL_BLOCK_H
#define FORMATS_MODEL_BLOCK_H

#include "formats/model/number.h"
#include "formats/model/trace.h"

#define BLOCK_MAX_STEPS 65536U
#define BLOCK_PADDING NUMBER_BYTES

struct block_header {
    int64_t start_ns; /* where the first burst begins */
    uint32_t steps, shapes, ops;
    uint32_t time_bytes, counter_bytes;
    uint32_t samples;
};

struct shape {
    uint32_t routine, site;
    uint32_t first_op, op_count;
    uint16_t kind;
    uint16_t counted; /* 1 if the step has counter values */
};

/* Pointers to the parts of an encoded block. */
struct block_view {
    const struct block_header *header;
    const struct op *ops;
    const struct stack_sample *samples;
    const struct shape *shapes;
    const uint16_t *indices;
    const uint8_t *times, *counters, *end;
};

static inline size_t block_op_offset(size_t op)
{
    return sizeof(struct block_header) + op * sizeof(struct op);
}

size_t block_size(const struct block_header *header);
struct block_view block_view(const uint8_t *data);

/* Checks a block that was read from a file: true if every size, id and time in it is in range, so
 * that cursors and replays need not check. Sets `time` to the interval that it covers. */
bool block_is_valid(const struct trace *trace, const uint8_t *data, size_t size,
                    struct interval *time);
bool op_is_valid(const struct trace *trace, const struct op *op);

#endif
