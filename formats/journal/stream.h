/* Encodes the steps of one thread as records (format.h) in its tail. The inline functions are the
 * recorder's hot path. Only the thread that owns a stream calls any of them. */
#ifndef FORMATS_JOURNAL_STREAM_H
#define FORMATS_JOURNAL_STREAM_H

#include "formats/journal/format.h"
#include "formats/model/number.h"

/* An op as four words, which are quick to hash and compare. */
struct op_words {
    uint64_t words[4];
};

typedef ARRAY(struct op_words) op_list;

/* A shape that the stream has defined. In the cache its ops follow it. */
struct known_shape {
    uint32_t head, site;
    uint32_t op_count, code;
    uint32_t plain_bytes;   /* of a step of this shape, without counters */
    uint32_t request_shift; /* what such a step adds to `last_request` */
    struct op_words ops[];
};

enum { SHAPE_SLOT_BITS = 14, SHAPE_SLOTS = 1 << SHAPE_SLOT_BITS };

/* A hash table with open addressing. Its size is fixed, and pages are touched only as it fills. */
struct shape_cache {
    uint32_t slots[SHAPE_SLOTS]; /* the index of a known_shape in `words`, or 0 */
    uint64_t words[1 + ((JOURNAL_MAX_SHAPES + 1) * sizeof(struct known_shape) +
                        JOURNAL_MAX_SHAPE_OPS * sizeof(struct op_words)) /
                           sizeof(uint64_t)];
};

struct journal_stream {
    struct journal_tail *tail;
    uint8_t *records;
    uint32_t capacity;          /* of `records` */
    uint32_t last_request;      /* of the steps so far */
    uint64_t last_ticks;        /* the end of the last step */
    uint64_t plain_limit;       /* the tail is flushed before its plain_bytes would pass this */
    struct shape_cache *shapes; /* NULL in a summary */
    uint32_t shape_count, shape_op_count;
    struct stream_sums *sums; /* only in a summary: see sums.h */

    /* The writer's. */
    uint32_t thread;
    uint64_t file_offset;
    uint64_t share_bytes, flushed_plain_bytes;
    struct journal_tail saved; /* as a heartbeat last found it */
    struct journal_stream *next;
};

/* The most that the record of a step takes without counters, with the padding that numbers need. */
enum { STEP_RECORD_BYTES = 3 * NUMBER_BYTES };

/* Copies the op to `to`, without what is not stored. */
__attribute__((always_inline)) static inline void op_to_words(struct op_words *to,
                                                              const struct op *op)
{
    bool is_short = journal_op_is_short(op->kind, op->mode);
    to->words[0] = op->kind | (uint64_t)op->mode << 8 | (uint64_t)op->collective << 16 |
                   (uint64_t)op->request << 32;
    to->words[1] = is_short ? 0 : op->comm | (uint64_t)(uint32_t)op->peer << 32;
    to->words[2] = is_short ? 0 : op->bytes;
    to->words[3] = is_short ? 0 : op->received_bytes;
}

/* In the first word, at op.unused: the request is a difference, which may be zero. */
#define OP_WORD_RELATIVE (UINT64_C(1) << 24)

/* Gives the slot of the shape, which is empty if it is not known. It turns the requests of the ops
 * into differences, which are valid until the next step is written. */
__attribute__((always_inline)) static inline uint32_t *
stream_find_slot(const struct journal_stream *stream, uint32_t head, uint32_t site,
                 struct op_words *ops, size_t count)
{
    uint64_t hash = (uint64_t)site << 32 | head;
    for (size_t i = 0; i < count; i++) {
        uint64_t *words = ops[i].words;
        if (words[0] >> 32 && !(words[0] & OP_WORD_RELATIVE))
            words[0] += OP_WORD_RELATIVE - ((uint64_t)stream->last_request << 32);
        hash = (hash + words[0]) * 0x9E3779B97F4A7C15U + words[1] * 0x100000001B3U +
               words[2] * 0xC2B2AE3D27D4EB4FU + words[3];
        hash ^= hash >> 32;
    }
    struct shape_cache *cache = stream->shapes;
    for (size_t slot = hash * 0xD6E8FEB86659FD93U >> (64 - SHAPE_SLOT_BITS);;
         slot = (slot + 1) % SHAPE_SLOTS) {
        const struct known_shape *shape = (const void *)&cache->words[cache->slots[slot]];
        if (!cache->slots[slot])
            return &cache->slots[slot];
        if (shape->head != head || shape->site != site || shape->op_count != count)
            continue;
        uint64_t differences = 0;
        for (size_t i = 0; i < count; i++) {
            const uint64_t *known = shape->ops[i].words, *given = ops[i].words;
            differences |= (known[0] ^ given[0]) | (known[1] ^ given[1]) | (known[2] ^ given[2]) |
                           (known[3] ^ given[3]);
        }
        if (!differences)
            return &cache->slots[slot];
    }
}

/* Defines the shape of that empty slot. NULL, with nothing written, if the tail lacks room. */
const struct known_shape *stream_define(struct journal_stream *stream, uint32_t *slot,
                                        uint32_t head, uint32_t site, const struct op_words *ops,
                                        size_t count);

/* The shape of a step without counters, which is defined if it is new. NULL if the tail lacks room
 * for the step. */
__attribute__((always_inline)) static inline const struct known_shape *
stream_prepare(struct journal_stream *stream, uint32_t head, uint32_t site, struct op_words *ops,
               size_t count)
{
    uint32_t *slot = stream_find_slot(stream, head, site, ops, count);
    const struct known_shape *shape = __builtin_expect(*slot != 0, 1)
                                          ? (const void *)&stream->shapes->words[*slot]
                                          : stream_define(stream, slot, head, site, ops, count);
    return shape && stream->tail->used + STEP_RECORD_BYTES <= stream->capacity &&
                   stream->tail->plain_bytes + shape->plain_bytes <= stream->plain_limit
               ? shape
               : NULL;
}

/* Writes a step, which must have room. It counts only once `used` has grown, so a process that dies
 * in here leaves no part of a record. */
__attribute__((always_inline)) static inline void
stream_put(struct journal_stream *stream, const struct known_shape *shape, uint64_t enter_ticks,
           uint64_t leave_ticks, const uint64_t *counters, size_t counter_count)
{
    struct journal_tail *tail = stream->tail;
    uint8_t *records = stream->records, *at = records + tail->used;
    uint64_t last_ticks = stream->last_ticks;
    enter_ticks = MAXIMUM(enter_ticks, last_ticks);
    stream->last_ticks = leave_ticks = MAXIMUM(leave_ticks, enter_ticks);
    stream->last_request += shape->request_shift;
    tail->plain_bytes += shape->plain_bytes + counter_count * sizeof *counters;
    at = number_put(at, shape->code);
    at = number_put(at, enter_ticks - last_ticks);
    at = number_put(at, leave_ticks - enter_ticks);
    for (size_t i = 0; i < counter_count; i++)
        at = number_put(at, counters[i]);
    __atomic_store_n(&tail->used, (uint32_t)(at - records), __ATOMIC_RELEASE);
}

struct journal_writer;

/* Writes any step, and flushes the tail as often as that takes. False if the journal has failed. */
bool stream_write(struct journal_writer *writer, struct journal_stream *stream,
                  struct journal_step step, op_list *ops, const uint64_t *counters,
                  size_t counter_count);

/* Lets more failed polls join the last step, which must be one and be in the tail. The caller
 * updates the run in place, and `last_ticks` with it. NULL if the tail lacks room. */
struct poll_run *stream_add_polls(struct journal_stream *stream, const struct poll_run *run);

#endif
