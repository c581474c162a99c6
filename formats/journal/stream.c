#include "formats/journal/stream.h"

#include "formats/journal/writer.h"

/* The most that these records take, with the padding that numbers need. */
enum { OP_RECORD_BYTES = 6 * NUMBER_BYTES, SHAPE_RECORD_BYTES = 3 * NUMBER_BYTES };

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

static void put_op(struct journal_stream *stream, const struct op_words *words)
{
    struct op op;
    memcpy(&op, words, sizeof op);
    bool has_request = words->words[0] & OP_WORD_RELATIVE;
    uint8_t *at = number_put(end_of(stream), RECORD_OP);
    at = number_put(at, op.kind | (has_request ? RECORD_OP_HAS_REQUEST : 0) |
                            (uint64_t)op.collective << RECORD_OP_COLLECTIVE_SHIFT |
                            (uint64_t)op.mode << RECORD_OP_MODE_SHIFT);
    if (has_request)
        at = number_put(at, number_of_signed((int32_t)op.request));
    if (!journal_op_is_short(op.kind, op.mode)) {
        at = number_put(at, op.comm);
        at = number_put(at, number_of_signed(op.peer));
        at = number_put(at, op.bytes);
        at = number_put(at, number_of_signed(op.tag));
    }
    publish(stream, at);
}

static bool must_forget(const struct journal_stream *stream, size_t op_count)
{
    return stream->shape_count == JOURNAL_MAX_SHAPES ||
           (stream->shape_count && stream->shape_op_count + op_count > JOURNAL_MAX_SHAPE_OPS);
}

static void forget(struct journal_stream *stream)
{
    publish(stream, number_put(end_of(stream), RECORD_FORGET));
    memset(stream->shapes->slots, 0, sizeof stream->shapes->slots);
    stream->shape_count = stream->shape_op_count = 0;
}

/* Writes the record that ends a definition. A shape with more ops than the cache holds is not
 * entered in its slot, and is valid until the next definition. */
static const struct known_shape *put_shape(struct journal_stream *stream, uint32_t *slot,
                                           uint32_t head, uint32_t site, const struct op_words *ops,
                                           size_t count)
{
    size_t index = 1 + (stream->shape_count * sizeof(struct known_shape) +
                        stream->shape_op_count * sizeof *ops) /
                           sizeof(uint64_t);
    struct known_shape *shape = (void *)&stream->shapes->words[index];
    bool is_cached = count <= JOURNAL_MAX_SHAPE_OPS;
    *shape = (struct known_shape){head, site, (uint32_t)count,
                                  RECORD_FIRST_SHAPE + stream->shape_count++,
                                  sizeof(struct journal_step)};
    for (size_t i = 0; i < count; i++) {
        uint64_t word = ops[i].words[0];
        shape->plain_bytes += (uint32_t)journal_op_plain_size((uint8_t)word, (uint8_t)(word >> 8));
        if (word & OP_WORD_RELATIVE)
            shape->request_shift = (uint32_t)(word >> 32);
        if (is_cached)
            shape->ops[i] = ops[i];
    }
    stream->shape_op_count += (uint32_t)count;
    *slot = is_cached ? (uint32_t)index : 0;
    publish(stream, number_put(number_put(number_put(end_of(stream), RECORD_SHAPE), head), site));
    return shape;
}

const struct known_shape *stream_define(struct journal_stream *stream, uint32_t *slot,
                                        uint32_t head, uint32_t site, const struct op_words *ops,
                                        size_t count)
{
    if (!has_room(stream, count * OP_RECORD_BYTES + SHAPE_RECORD_BYTES) ||
        must_forget(stream, count) || count > JOURNAL_MAX_SHAPE_OPS)
        return NULL;
    for (size_t i = 0; i < count; i++)
        put_op(stream, &ops[i]);
    return put_shape(stream, slot, head, site, ops, count);
}

static bool make_room(struct journal_writer *writer, struct journal_stream *stream, size_t bytes)
{
    return has_room(stream, bytes) || journal_flush(writer, stream, 0);
}

/* The ops of one call may fill the tail many times over. */
static const struct known_shape *define_in_parts(struct journal_writer *writer,
                                                 struct journal_stream *stream, uint32_t head,
                                                 uint32_t site, op_list *ops)
{
    if (!make_room(writer, stream, NUMBER_BYTES))
        return NULL;
    if (must_forget(stream, ops->count))
        forget(stream);
    FOR_EACH (const struct op_words, op, ops) {
        if (!make_room(writer, stream, OP_RECORD_BYTES))
            return NULL;
        put_op(stream, op);
    }
    return make_room(writer, stream, SHAPE_RECORD_BYTES)
               ? put_shape(stream, stream_find_slot(stream, head, site, ops->items, ops->count),
                           head, site, ops->items, ops->count)
               : NULL;
}

bool stream_write(struct journal_writer *writer, struct journal_stream *stream,
                  struct journal_step step, op_list *ops, const uint64_t *counters,
                  size_t counter_count)
{
    counter_count = counters ? counter_count : 0;
    uint32_t head = step.head | (counter_count ? JOURNAL_COUNTED : 0),
             index = *stream_find_slot(stream, head, step.site, ops->items, ops->count);
    const struct known_shape *shape = index ? (const void *)&stream->shapes->words[index]
                                            : define_in_parts(writer, stream, head, step.site, ops);
    if (!shape)
        return false;
    uint64_t plain_bytes = shape->plain_bytes + counter_count * sizeof *counters;
    bool fits = has_room(stream, STEP_RECORD_BYTES + counter_count * NUMBER_BYTES) &&
                stream->tail->plain_bytes + plain_bytes <= stream->plain_limit;
    if (!fits && !journal_flush(writer, stream, plain_bytes))
        return false;
    stream_put(stream, shape, step.enter_ticks, step.leave_ticks, counters, counter_count);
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
