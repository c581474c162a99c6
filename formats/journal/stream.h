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

/* In the first word, at op.unused: the op has a request, of which it holds a difference. */
#define OP_WORD_HAS_REQUEST (UINT64_C(1) << 24)

/* A shape that the stream has defined. In the cache its ops follow it. */
struct known_shape {
    uint64_t key;                  /* see shape_key */
    struct known_shape *successor; /* the shape that last came after it, or a blank one */
    uint32_t op_count;
    uint32_t code;
    uint32_t plain_bytes;   /* of a step of this shape, without counters */
    uint32_t request_shift; /* what such a step adds to `last_request` */
    struct op_words ops[];
};

static inline uint64_t shape_key(uint32_t head, uint32_t site)
{
    return (uint64_t)site << 32 | head;
}

struct journal_stream {
    struct journal_tail *tail;
    uint8_t *records;
    uint32_t capacity;     /* of `records` */
    uint32_t last_request; /* of the steps so far */
    uint64_t last_ticks;   /* the end of the last step */
    uint64_t plain_limit;  /* the tail is flushed before its plain_bytes would pass this */
    struct known_shape *last_shape;
    struct shape_cache *shapes; /* NULL in a summary, like `last_shape` */
    uint32_t shape_count, shape_op_count;
    uint32_t resting_rounds;  /* for which no shape is cached: see forget() */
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

/* Copies an op of the next step to `to`, in the form that is stored. */
__attribute__((always_inline)) static inline void
stream_take_op(const struct journal_stream *stream, struct op_words *to, const struct op *op)
{
    bool is_short = journal_op_is_short(op->kind, op->mode);
    uint64_t request = (uint64_t)(op->request - stream->last_request) << 32 | OP_WORD_HAS_REQUEST;
    to->words[0] = op->kind | (uint64_t)op->mode << 8 | (uint64_t)op->collective << 16 |
                   (op->request ? request : 0);
    to->words[1] = is_short ? 0 : op->comm | (uint64_t)(uint32_t)op->peer << 32;
    to->words[2] = is_short ? 0 : op->bytes;
    to->words[3] = is_short ? 0 : op->received_bytes;
}

__attribute__((always_inline)) static inline bool shape_is(const struct known_shape *shape,
                                                           uint64_t key, const op_list *ops)
{
    if (shape->key != key || shape->op_count != ops->count)
        return false;
    for (size_t i = 0; i < ops->count; i++) {
        const uint64_t *known = shape->ops[i].words, *given = ops->items[i].words;
        if (known[0] != given[0] || known[1] != given[1] || known[2] != given[2] ||
            known[3] != given[3])
            return false;
    }
    return true;
}

/* Looks the shape up, and defines it if it is new. NULL if the tail lacks room for that. */
struct known_shape *stream_find_shape(struct journal_stream *stream, uint64_t key,
                                      const op_list *ops);

/* The shape of a step without counters. NULL if the tail lacks room for the step. Most steps follow
 * the same step as last time, so that is tried first. */
__attribute__((always_inline)) static inline struct known_shape *
stream_prepare(struct journal_stream *stream, uint64_t key, const op_list *ops)
{
    struct known_shape *shape = stream->last_shape->successor;
    if (UNLIKELY(!shape_is(shape, key, ops)) && !(shape = stream_find_shape(stream, key, ops)))
        return NULL;
    if (UNLIKELY(stream->tail->used + STEP_RECORD_BYTES > stream->capacity ||
                 stream->tail->plain_bytes + shape->plain_bytes > stream->plain_limit))
        return NULL;
    return shape;
}

/* Writes the record of any step at `at`, and gives its end. Times that go back are moved forward.
 */
uint8_t *stream_encode_step(struct journal_stream *stream, uint8_t *at, uint32_t code,
                            uint64_t enter_ticks, uint64_t leave_ticks);

/* A record counts only once `used` has grown, so a process that dies leaves no part of one. */
__attribute__((always_inline)) static inline void
stream_end_step(struct journal_stream *stream, struct known_shape *shape, const uint8_t *end)
{
    stream->last_shape = shape;
    stream->last_request += shape->request_shift;
    stream->tail->plain_bytes += shape->plain_bytes;
    __atomic_store_n(&stream->tail->used, (uint32_t)(end - stream->records), __ATOMIC_RELEASE);
}

/* Writes the step that stream_prepare has just given the shape of. Where calls come fast enough for
 * the cost to matter, each number fits in two bytes, and takes two without a test for one. */
__attribute__((always_inline)) static inline void stream_put(struct journal_stream *stream,
                                                             struct known_shape *shape,
                                                             uint64_t enter_ticks,
                                                             uint64_t leave_ticks)
{
    uint8_t *at = stream->records + stream->tail->used;
    uint64_t gap_ticks = enter_ticks - stream->last_ticks, length_ticks = leave_ticks - enter_ticks;
    if (UNLIKELY((gap_ticks | length_ticks) >= NUMBER_SHORT_LIMIT)) {
        at = stream_encode_step(stream, at, shape->code, enter_ticks, leave_ticks);
    } else {
        stream->last_ticks = leave_ticks;
        at = number_put_three_short(at, shape->code, gap_ticks, length_ticks);
    }
    stream_end_step(stream, shape, at);
}

/* Gives a stream its empty cache of shapes. False if memory runs out. */
bool stream_create_cache(struct journal_stream *stream);

struct journal_writer;

/* Writes any step, and flushes the tail as often as that takes. False if the journal has failed. */
bool stream_write(struct journal_writer *writer, struct journal_stream *stream,
                  struct journal_step step, const op_list *ops, const uint64_t *counters,
                  size_t counter_count);

/* Lets more failed polls join the last step, which must be one and be in the tail. The caller
 * updates the run in place, and `last_ticks` with it. NULL if the tail lacks room. */
struct poll_run *stream_add_polls(struct journal_stream *stream, const struct poll_run *run);

#endif
