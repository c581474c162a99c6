#include "formats/journal/stream.h"

#include "formats/journal/writer.h"

/* The most that these records take, with the padding that numbers need. */
enum { OP_RECORD_BYTES = 6 * NUMBER_BYTES, SHAPE_RECORD_BYTES = 3 * NUMBER_BYTES };

_Static_assert(RECORD_FIRST_SHAPE + JOURNAL_MAX_SHAPES <= NUMBER_SHORT_LIMIT, "for stream_put");

enum {
    SLOT_BITS = 14,
    SLOTS = 1 << SLOT_BITS,
    WORDS_OF_SHAPE = sizeof(struct known_shape) / sizeof(uint64_t),
    WORDS_OF_OP = sizeof(struct op_words) / sizeof(uint64_t),
};

/* A hash table with open addressing. Its size is fixed, and pages are touched only as it fills. The
 * first shape in `words` is a blank one, which no step has. A round lasts until all is forgotten.
 */
struct shape_cache {
    uint32_t used_words;
    uint64_t earlier_plain_bytes; /* of the steps of earlier rounds */
    uint64_t defined_plain_bytes; /* of one step of each cached shape */
    uint32_t slots[SLOTS];        /* the index of a known_shape in `words`, or 0 */
    uint64_t words[(1 + JOURNAL_MAX_SHAPES) * WORDS_OF_SHAPE + JOURNAL_MAX_SHAPE_OPS * WORDS_OF_OP];
};

static struct known_shape *shape_at(const struct journal_stream *stream, size_t index)
{
    return (void *)&stream->shapes->words[index];
}

static void start_cache(struct journal_stream *stream)
{
    struct known_shape *blank = stream->last_shape = shape_at(stream, 0);
    *blank = (struct known_shape){UINT64_MAX, blank};
    stream->shapes->used_words = WORDS_OF_SHAPE;
    stream->shape_count = stream->shape_op_count = 0;
}

bool stream_create_cache(struct journal_stream *stream)
{
    if ((stream->shapes = calloc(1, sizeof *stream->shapes)))
        start_cache(stream);
    return stream->shapes;
}

/* The shape's slot, which is empty if the shape is not known. */
__attribute__((always_inline)) static inline uint32_t *
find_slot(const struct journal_stream *stream, uint64_t key, const op_list *ops)
{
    uint64_t hash = key;
    for (size_t i = 0; i < ops->count; i++) {
        const uint64_t *words = ops->items[i].words;
        hash = (hash + words[0]) * 0x9E3779B97F4A7C15U + words[1] * 0x100000001B3U +
               words[2] * 0xC2B2AE3D27D4EB4FU + words[3];
        hash ^= hash >> 32;
    }
    uint32_t *slots = stream->shapes->slots;
    size_t slot = hash * 0xD6E8FEB86659FD93U >> (64 - SLOT_BITS);
    while (slots[slot] && !shape_is(shape_at(stream, slots[slot]), key, ops))
        slot = (slot + 1) % SLOTS;
    return &slots[slot];
}

static bool has_room(const struct journal_stream *stream, size_t bytes)
{
    return stream->tail->used + bytes <= stream->capacity;
}

static uint8_t *end_of(const struct journal_stream *stream)
{
    return stream->records + stream->tail->used;
}

static void publish(struct journal_stream *stream, const uint8_t *end)
{
    __atomic_store_n(&stream->tail->used, (uint32_t)(end - stream->records), __ATOMIC_RELEASE);
}

/* It reads the words as stream_take_op has just stored them, as a wider load would have to wait. */
__attribute__((always_inline)) static inline uint8_t *put_op(uint8_t *at, const struct op_words *op)
{
    const uint64_t *words = op->words;
    uint8_t kind = (uint8_t)words[0], mode = (uint8_t)(words[0] >> 8),
            collective = (uint8_t)(words[0] >> 16);
    bool has_request = words[0] & OP_WORD_HAS_REQUEST;
    at = number_put_steady(at, RECORD_OP);
    at = number_put_steady(at, kind | (has_request ? RECORD_OP_HAS_REQUEST : 0) |
                                   (uint64_t)collective << RECORD_OP_COLLECTIVE_SHIFT |
                                   (uint64_t)mode << RECORD_OP_MODE_SHIFT);
    if (has_request)
        at = number_put_steady(at, number_of_signed((int32_t)(words[0] >> 32)));
    if (journal_op_is_short(kind, mode))
        return at;
    at = number_put_steady(at, (uint32_t)words[1]);
    at = number_put_steady(at, number_of_signed((int32_t)(words[1] >> 32)));
    at = number_put_steady(at, words[2]);
    return number_put_steady(at, number_of_signed((int64_t)words[3]));
}

static bool must_forget(const struct journal_stream *stream, size_t op_count)
{
    return stream->shape_count == JOURNAL_MAX_SHAPES ||
           (stream->shape_count && stream->shape_op_count + op_count > JOURNAL_MAX_SHAPE_OPS);
}

/* Where next to nothing has repeated since the last time, the cache only costs. It then rests for
 * some rounds, in which each step gets a shape of its own. */
static void forget(struct journal_stream *stream)
{
    enum { ROUNDS_OF_REST = 7 };
    struct shape_cache *cache = stream->shapes;
    publish(stream, number_put(end_of(stream), RECORD_FORGET));
    if (stream->resting_rounds) {
        stream->resting_rounds--;
    } else {
        uint64_t round_bytes = stream->tail->plain_bytes - cache->earlier_plain_bytes;
        if (cache->defined_plain_bytes > round_bytes - round_bytes / 8)
            stream->resting_rounds = ROUNDS_OF_REST;
        memset(cache->slots, 0, sizeof cache->slots);
    }
    cache->earlier_plain_bytes = stream->tail->plain_bytes;
    cache->defined_plain_bytes = 0;
    start_cache(stream);
}

/* Writes the record that ends a definition at `at`. Without a slot the shape is not cached, and is
 * valid until the next definition. */
__attribute__((always_inline)) static inline struct known_shape *
put_shape(struct journal_stream *stream, uint8_t *at, uint32_t *slot, uint64_t key,
          const op_list *ops)
{
    struct known_shape *shape = shape_at(stream, stream->shapes->used_words);
    uint32_t plain_bytes = sizeof(struct journal_step), request_shift = 0;
    FOR_EACH (const struct op_words, op, ops) {
        uint64_t word = op->words[0];
        plain_bytes += (uint32_t)journal_op_plain_size((uint8_t)word, (uint8_t)(word >> 8));
        if (word & OP_WORD_HAS_REQUEST)
            request_shift = (uint32_t)(word >> 32);
    }
    *shape = (struct known_shape){key,
                                  shape_at(stream, 0),
                                  (uint32_t)ops->count,
                                  RECORD_FIRST_SHAPE + stream->shape_count++,
                                  plain_bytes,
                                  request_shift};
    stream->shape_op_count += (uint32_t)ops->count;
    if (slot) {
        for (size_t i = 0; i < ops->count; i++)
            shape->ops[i] = ops->items[i];
        *slot = stream->shapes->used_words;
        stream->shapes->used_words += WORDS_OF_SHAPE + shape->op_count * WORDS_OF_OP;
        stream->shapes->defined_plain_bytes += plain_bytes;
    }
    at = number_put_steady(at, RECORD_SHAPE);
    publish(stream, number_put_steady(number_put_steady(at, (uint32_t)key), key >> 32));
    return shape;
}

__attribute__((noinline)) struct known_shape *stream_find_shape(struct journal_stream *stream,
                                                                uint64_t key, const op_list *ops)
{
    uint32_t *slot = stream->resting_rounds ? NULL : find_slot(stream, key, ops);
    if (slot && *slot)
        return stream->last_shape->successor = shape_at(stream, *slot);
    if (!has_room(stream, ops->count * OP_RECORD_BYTES + SHAPE_RECORD_BYTES) ||
        must_forget(stream, ops->count) || ops->count > JOURNAL_MAX_SHAPE_OPS)
        return NULL;
    uint8_t *at = end_of(stream);
    FOR_EACH (const struct op_words, op, ops)
        at = put_op(at, op);
    struct known_shape *shape = put_shape(stream, at, slot, key, ops);
    if (slot)
        stream->last_shape->successor = shape;
    return shape;
}

__attribute__((noinline)) uint8_t *stream_encode_step(struct journal_stream *stream, uint8_t *at,
                                                      uint32_t code, uint64_t enter_ticks,
                                                      uint64_t leave_ticks)
{
    enter_ticks = MAXIMUM(enter_ticks, stream->last_ticks);
    at = number_put(number_put(at, code), enter_ticks - stream->last_ticks);
    stream->last_ticks = MAXIMUM(leave_ticks, enter_ticks);
    return number_put(at, stream->last_ticks - enter_ticks);
}

static bool make_room(struct journal_writer *writer, struct journal_stream *stream, size_t bytes)
{
    return has_room(stream, bytes) || journal_flush(writer, stream, 0);
}

/* The ops of one call may fill the tail many times over. */
static struct known_shape *define_in_parts(struct journal_writer *writer,
                                           struct journal_stream *stream, uint64_t key,
                                           const op_list *ops)
{
    if (!make_room(writer, stream, NUMBER_BYTES))
        return NULL;
    if (must_forget(stream, ops->count))
        forget(stream);
    FOR_EACH (const struct op_words, op, ops) {
        if (!make_room(writer, stream, OP_RECORD_BYTES))
            return NULL;
        publish(stream, put_op(end_of(stream), op));
    }
    if (!make_room(writer, stream, SHAPE_RECORD_BYTES))
        return NULL;
    bool is_cached = !stream->resting_rounds && ops->count <= JOURNAL_MAX_SHAPE_OPS;
    return put_shape(stream, end_of(stream), is_cached ? find_slot(stream, key, ops) : NULL, key,
                     ops);
}

bool stream_write(struct journal_writer *writer, struct journal_stream *stream,
                  struct journal_step step, const op_list *ops, const uint64_t *counters,
                  size_t counter_count)
{
    counter_count = counters ? counter_count : 0;
    uint64_t key = shape_key(step.head | (counter_count ? JOURNAL_COUNTED : 0), step.site);
    uint32_t index = *find_slot(stream, key, ops);
    struct known_shape *shape =
        index ? shape_at(stream, index) : define_in_parts(writer, stream, key, ops);
    if (!shape)
        return false;
    uint64_t plain_bytes = shape->plain_bytes + counter_count * sizeof *counters;
    bool fits = has_room(stream, STEP_RECORD_BYTES + counter_count * NUMBER_BYTES) &&
                stream->tail->plain_bytes + plain_bytes <= stream->plain_limit;
    if (!fits && !journal_flush(writer, stream, plain_bytes))
        return false;
    uint8_t *at =
        stream_encode_step(stream, end_of(stream), shape->code, step.enter_ticks, step.leave_ticks);
    for (size_t i = 0; i < counter_count; i++)
        at = number_put(at, counters[i]);
    stream->tail->plain_bytes += counter_count * sizeof *counters;
    stream_end_step(stream, shape, at);
    return true;
}

struct poll_run *stream_add_polls(struct journal_stream *stream, const struct poll_run *run)
{
    if (!has_room(stream, NUMBER_BYTES + sizeof *run))
        return NULL;
    number_put(end_of(stream), RECORD_POLLS);
    struct poll_run *stored = (void *)(stream->records + (size_t)(stream->tail->used + 8) / 8 * 8);
    *stored = *run;
    stream->last_ticks = run->leave_ticks;
    stream->tail->plain_bytes += sizeof *run;
    publish(stream, (const uint8_t *)(stored + 1));
    return stored;
}
