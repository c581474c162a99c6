#include "formats/model/encoder.h"

#include "common/map.h"
#include "formats/model/cursor.h"

void encoder_init(struct encoder *encoder, struct trace *trace, struct thread *thread,
                  int64_t begin_ns)
{
    *encoder = (struct encoder){.trace = trace,
                                .thread = thread,
                                .block_steps = trace_block_steps(trace, SIZE_MAX),
                                .block_start_ns = begin_ns};
    thread->begin_ns = thread->end_ns = begin_ns;
}

void encoder_free(struct encoder *encoder)
{
    ARRAY_FREE(&encoder->steps);
    ARRAY_FREE(&encoder->ops);
    ARRAY_FREE(&encoder->counters);
    ARRAY_FREE(&encoder->samples);
}

static void update_thread(struct encoder *encoder, const struct buffered_step *buffered)
{
    struct thread *thread = encoder->thread;
    thread->steps++;
    thread->end_ns = buffered->leave_ns;
    if (buffered->shape.kind == STEP_CALL) {
        unsigned role = encoder->trace->routines.items[buffered->shape.routine].role;
        thread->calls++;
        thread->communicates |= buffered->shape.op_count > 0;
        if (role == ROLE_INIT && thread->init_leave_ns == NO_TIME)
            thread->init_leave_ns = buffered->leave_ns;
        if (role == ROLE_FINALIZE)
            thread->finalize_enter_ns = buffered->enter_ns;
    }
    if (buffered->shape.kind == STEP_ENTER)
        thread->has_regions |=
            encoder->trace->routines.items[buffered->shape.routine].construct == CONSTRUCT_PARALLEL;
    if (buffered->shape.kind != STEP_END && buffered->shape.kind != STEP_LEAVE)
        thread->stopped = buffered->shape.kind == STEP_OFF;
    if (buffered->shape.kind != STEP_OFF)
        return;
    thread->communicates |= buffered->shape.op_count > 0;
    ARRAY_PUSH(&thread->off, (struct interval){buffered->enter_ns, buffered->leave_ns});
}

bool encoder_buffer(struct encoder *encoder, const struct step *step, uint32_t op_count,
                    struct error *error)
{
    size_t values = step->counters ? encoder->trace->counters.count : 0;
    ARRAY_RESERVE(&encoder->steps, encoder->steps.count + 1);
    ARRAY_RESERVE(&encoder->counters, encoder->counters.count + values);
    struct buffered_step *buffered = &encoder->steps.items[encoder->steps.count++];
    buffered->enter_ns = MAXIMUM(step->enter_ns, encoder->thread->end_ns);
    buffered->leave_ns = MAXIMUM(step->leave_ns, buffered->enter_ns);
    buffered->shape =
        (struct shape){step->routine, step->site,           (uint32_t)encoder->ops.count - op_count,
                       op_count,      (uint16_t)step->kind, values > 0};
    for (size_t i = 0; i < values; i++)
        encoder->counters.items[encoder->counters.count++] = step->counters[i];
    if (buffered->leave_ns > MAX_TIME_NS ||
        buffered->leave_ns - encoder->thread->begin_ns > MAX_SPAN_NS)
        return FAIL(error, "rank %d has timestamps that span more than a year",
                    encoder->thread->rank);
    update_thread(encoder, buffered);
    return true;
}

void encoder_sample(struct encoder *encoder, int64_t time_ns, uint32_t site)
{
    if (site && time_ns >= encoder->thread->end_ns &&
        (!encoder->samples.count || time_ns >= ARRAY_LAST(&encoder->samples)->time_ns))
        ARRAY_PUSH(&encoder->samples, (struct stack_sample){time_ns, site, 0});
}

void encoder_copy_samples(struct encoder *encoder, const struct cursor *cursor,
                          struct interval window, int64_t shift_ns)
{
    struct burst_samples samples = cursor_samples(cursor, window);
    FOR_EACH (const struct stack_sample, sample, &samples)
        encoder_sample(encoder, sample->time_ns + shift_ns, sample->site);
}

bool encoder_append(struct encoder *encoder, const struct step *step, struct error *error)
{
    if (!encoder_make_room(encoder, error))
        return false;
    ARRAY_RESERVE(&encoder->ops, encoder->ops.count + step->op_count);
    for (uint32_t i = 0; i < step->op_count; i++)
        encoder->ops.items[encoder->ops.count++] = step->ops[i];
    return encoder_buffer(encoder, step, step->op_count, error);
}

/* The distinct shapes of the buffered steps. Their ops are moved to the front of the buffered ops.
 */
struct dictionary {
    struct shape *shapes;
    uint32_t *table; /* shape index + 1, by hash */
    size_t mask;
    uint32_t shape_count, op_count;
};

static uint64_t hash_shape(const struct shape *shape, const struct op *ops)
{
    uint64_t hash = (uint64_t)shape->routine << 32 | shape->site;
    for (uint32_t i = 0; i < shape->op_count; i++) {
        uint64_t words[4];
        memcpy(words, &ops[shape->first_op + i], sizeof words);
        hash = hash * 0x9E3779B97F4A7C15U + words[0] + words[1] * 0x10001 + words[2] * 0x1000193 +
               words[3] * 0x100000001B3U;
    }
    return hash_pair(hash, shape->kind);
}

static bool same_shape(const struct shape *a, const struct shape *b, const struct op *ops)
{
    if (a->routine != b->routine || a->site != b->site || a->op_count != b->op_count ||
        a->kind != b->kind || a->counted != b->counted)
        return false;
    for (uint32_t i = 0; i < a->op_count; i++)
        if (memcmp((const void *)&ops[a->first_op + i], (const void *)&ops[b->first_op + i],
                   sizeof *ops) != 0)
            return false;
    return true;
}

static uint16_t intern_shape(struct dictionary *dictionary, const struct shape *shape,
                             struct op *ops)
{
    size_t slot = hash_shape(shape, ops) & dictionary->mask;
    for (; dictionary->table[slot]; slot = (slot + 1) & dictionary->mask)
        if (same_shape(&dictionary->shapes[dictionary->table[slot] - 1], shape, ops))
            return (uint16_t)(dictionary->table[slot] - 1);
    struct shape *added = &dictionary->shapes[dictionary->shape_count++];
    *added = *shape;
    added->first_op = dictionary->op_count;
    for (uint32_t i = 0; i < shape->op_count; i++)
        ops[dictionary->op_count++] = ops[shape->first_op + i];
    dictionary->table[slot] = dictionary->shape_count;
    return (uint16_t)(dictionary->shape_count - 1);
}

static uint8_t *put_bytes(uint8_t *at, const void *data, size_t size)
{
    if (size)
        memcpy(at, data, size);
    return at + size;
}

/* Returns the new block. `streams` is scratch space for its indices, times and counters, of which a
 * step needs at most 2 + 2 * 8 bytes, and a counter value 8. */
static uint8_t *encode(struct encoder *encoder, struct dictionary *dictionary, uint8_t *streams,
                       size_t *size)
{
    struct block_header header = {.start_ns = encoder->block_start_ns,
                                  .steps = (uint32_t)encoder->steps.count};
    uint16_t *indices = (void *)streams;
    uint8_t *times = (uint8_t *)(indices + header.steps), *at = times;
    for (uint32_t i = 0; i < header.steps; i++) {
        const struct buffered_step *step = &encoder->steps.items[i];
        indices[i] = intern_shape(dictionary, &step->shape, encoder->ops.items);
        at = number_put(at, (uint64_t)(step->enter_ns - encoder->block_start_ns));
        at = number_put(at, (uint64_t)(step->leave_ns - step->enter_ns));
        encoder->block_start_ns = step->leave_ns;
    }
    header.time_bytes = (uint32_t)(at - times);
    for (size_t i = 0; i < encoder->counters.count; i++)
        at = number_put(at, encoder->counters.items[i]);
    header.counter_bytes = (uint32_t)(at - times) - header.time_bytes;
    /* Later samples are of the burst that begins the next block. */
    while (header.samples < encoder->samples.count &&
           encoder->samples.items[header.samples].time_ns < encoder->block_start_ns)
        header.samples++;
    header.shapes = dictionary->shape_count;
    header.ops = dictionary->op_count;
    memset(at, 0, BLOCK_PADDING);

    *size = block_size(&header);
    uint8_t *data = allocated(malloc(*size));
    uint8_t *out = put_bytes(data, &header, sizeof header);
    out = put_bytes(out, encoder->ops.items, header.ops * sizeof(struct op));
    out = put_bytes(out, encoder->samples.items, header.samples * sizeof(struct stack_sample));
    out = put_bytes(out, dictionary->shapes, header.shapes * sizeof(struct shape));
    put_bytes(out, streams, (size_t)(at - streams) + BLOCK_PADDING);
    return data;
}

bool encoder_seal(struct encoder *encoder, struct error *error)
{
    size_t steps = encoder->steps.count, slots = 64, size = 0;
    if (steps == 0)
        return true;
    while (slots < 2 * steps)
        slots *= 2;
    struct dictionary dictionary = {allocated(malloc(steps * sizeof(struct shape))),
                                    allocate(slots, sizeof(uint32_t)), slots - 1, 0, 0};
    uint8_t *streams = allocated(malloc(18 * steps + 8 * encoder->counters.count + BLOCK_PADDING));
    uint8_t *data = encode(encoder, &dictionary, streams, &size);
    free(dictionary.shapes);
    free(dictionary.table);
    free(streams);

    for (uint32_t i = 0; encoder->on_open_op && i < dictionary.op_count; i++)
        if (encoder->ops.items[i].mode & MODE_OPEN)
            encoder->on_open_op(encoder->context, &encoder->ops.items[i], i);
    size_t sealed = block_view(data).header->samples;
    encoder->thread->samples += sealed;
    encoder->samples.count -= sealed;
    for (size_t i = 0; i < encoder->samples.count; i++)
        encoder->samples.items[i] = encoder->samples.items[sealed + i];
    encoder->block_steps = trace_block_steps(encoder->trace, size / steps);
    encoder->steps.count = encoder->ops.count = encoder->counters.count = 0;
    ARRAY_PUSH(&encoder->thread->blocks, (struct block){.steps = (uint32_t)steps});
    struct block *block = ARRAY_LAST(&encoder->thread->blocks);
    return store_adopt(&encoder->trace->storage.store, data, size, &block->chunk, error);
}
