#include "formats/journal/decoding.h"

#include "formats/model/number.h"

bool journal_step_is_valid(const struct journal *journal, uint32_t head, uint32_t site)
{
    return (head & JOURNAL_KIND_MASK) <= STEP_OFF && head >> 8 < journal->routines.count &&
           site < journal->site_count;
}

static bool op_is_valid(const struct journal *journal, const struct op *op, bool has_request)
{
    if (op->kind >= OP_KIND_COUNT || op->kind == OP_FLUSH || op->kind == OP_POLLS ||
        op->collective >= COLLECTIVE_COUNT)
        return false;
    if (op->kind == OP_FILE)
        return op->file < journal->file_count && op->access < FILE_ACCESSES && !op->mode;
    if (op->mode & MODE_OPEN)
        return (op->kind == OP_RECV || op->kind == OP_COLLECTIVE) && has_request;
    return !op_has_comm(op) || (op->comm < journal->comm_count &&
                                (!op_has_sources(op) || (uint32_t)op->peer < journal->group_count));
}

static void finish_step(struct journal_decoder *decoder, struct recorded_step *step, bool counted)
{
    step->step.head &= ~(uint32_t)(JOURNAL_STEP | JOURNAL_COUNTED);
    step->counters = counted && decoder->journal->counter_count ? decoder->counters : NULL;
    decoder->last_ticks = step->step.leave_ticks;
}

/* In version 1 a step's ops come first, or in their place a struct poll_run. */
static enum decoded decode_version_1(struct journal_decoder *decoder, struct records *records,
                                     struct recorded_step *step)
{
    const struct journal *journal = decoder->journal;
    step->polls = (struct poll_run){0};
    while (records->at < records->end && !(*records->at & JOURNAL_STEP)) {
        struct op op = {0};
        size_t size = journal_op_plain_size(records->at[0], records->at[1]);
        memcpy(&op, records->at, size);
        records->at += size;
        if (records->at > records->end || step->polls.count || decoder->ops.count >= MAX_STEP_OPS)
            return DECODED_DAMAGE;
        if (op.kind == OP_POLLS && op.count && !decoder->ops.count)
            memcpy(&step->polls, &op, sizeof op);
        else if (op_is_valid(journal, &op, op.request))
            ARRAY_PUSH(&decoder->ops, op);
        else
            return DECODED_DAMAGE;
    }
    if (records->at == records->end)
        return DECODED_ALL;
    size_t counter_bytes =
        *records->at & JOURNAL_COUNTED ? journal->counter_count * sizeof(uint64_t) : 0;
    memcpy(&step->step, records->at, sizeof step->step);
    memcpy(decoder->counters, records->at + sizeof step->step, counter_bytes);
    records->at += sizeof step->step + counter_bytes;
    if (records->at > records->end ||
        !journal_step_is_valid(journal, step->step.head, step->step.site))
        return DECODED_DAMAGE;
    step->ops = decoder->ops.items;
    step->op_count = (uint32_t)decoder->ops.count;
    decoder->ops.count = 0;
    finish_step(decoder, step, counter_bytes);
    return DECODED_STEP;
}

/* In shape_ops, op.unused says that the op has a request. */
static bool take_op(struct journal_decoder *decoder, const uint8_t **at)
{
    uint64_t fields = number_get(at);
    struct op op = {.kind = fields % RECORD_OP_HAS_REQUEST,
                    .mode = (uint8_t)(fields >> RECORD_OP_MODE_SHIFT),
                    .collective =
                        fields % (1U << RECORD_OP_MODE_SHIFT) >> RECORD_OP_COLLECTIVE_SHIFT,
                    .unused = (fields & RECORD_OP_HAS_REQUEST) != 0};
    if (op.unused)
        op.request = (uint32_t)number_to_signed(number_get(at));
    if (!journal_op_is_short(op.kind, op.mode)) {
        op.comm = (uint32_t)number_get(at);
        op.peer = (int32_t)number_to_signed(number_get(at));
        op.bytes = number_get(at);
        op.tag = number_to_signed(number_get(at));
    }
    ARRAY_PUSH(&decoder->shape_ops, op);
    return op_is_valid(decoder->journal, &op, op.unused) &&
           decoder->shape_ops.count - decoder->next_shapes_ops <= MAX_STEP_OPS;
}

static bool take_shape(struct journal_decoder *decoder, const uint8_t **at)
{
    struct decoded_shape shape = {.first_op = decoder->next_shapes_ops};
    shape.head = (uint32_t)number_get(at);
    shape.site = (uint32_t)number_get(at);
    shape.op_count = (uint32_t)decoder->shape_ops.count - shape.first_op;
    decoder->next_shapes_ops = (uint32_t)decoder->shape_ops.count;
    ARRAY_PUSH(&decoder->shapes, shape);
    return journal_step_is_valid(decoder->journal, shape.head, shape.site) &&
           decoder->shapes.count <= JOURNAL_MAX_SHAPES && shape.first_op <= JOURNAL_MAX_SHAPE_OPS;
}

/* Gives the ops their own requests back. */
static void take_ops(struct journal_decoder *decoder, const struct decoded_shape *shape,
                     struct recorded_step *step)
{
    uint32_t base = decoder->last_request;
    ARRAY_RESERVE(&decoder->ops, shape->op_count);
    for (uint32_t i = 0; i < shape->op_count; i++) {
        struct op *op = &decoder->ops.items[i];
        const struct op *relative = &decoder->shape_ops.items[shape->first_op + i];
        *op = *relative;
        op->unused = 0;
        if (relative->unused)
            decoder->last_request = op->request = base + relative->request;
    }
    step->ops = decoder->ops.items;
    step->op_count = shape->op_count;
}

static void take_polls(struct records *records, struct recorded_step *step)
{
    const uint8_t *next = records->at;
    step->polls.count = 0;
    if (next >= records->end || number_get(&next) != RECORD_POLLS || step->op_count)
        return;
    next = records->start + (size_t)(next - records->start + 7) / 8 * 8;
    memcpy(&step->polls, next, sizeof step->polls);
    records->at = next + sizeof step->polls;
    step->step.leave_ticks = step->polls.leave_ticks;
}

static void take_step(struct journal_decoder *decoder, const struct decoded_shape *shape,
                      struct records *records, struct recorded_step *step)
{
    uint64_t enter_ticks = decoder->last_ticks + number_get(&records->at);
    step->step = (struct journal_step){shape->head, shape->site, enter_ticks,
                                       enter_ticks + number_get(&records->at)};
    for (size_t i = 0; shape->head & JOURNAL_COUNTED && i < decoder->journal->counter_count; i++)
        decoder->counters[i] = number_get(&records->at);
    take_ops(decoder, shape, step);
    take_polls(records, step);
    finish_step(decoder, step, shape->head & JOURNAL_COUNTED);
}

static enum decoded decode_version_2(struct journal_decoder *decoder, struct records *records,
                                     struct recorded_step *step)
{
    for (bool valid = true; valid && records->at <= records->end;) {
        if (records->at == records->end)
            return DECODED_ALL;
        uint64_t code = number_get(&records->at);
        if (code >= RECORD_FIRST_SHAPE && code - RECORD_FIRST_SHAPE < decoder->shapes.count) {
            take_step(decoder, &decoder->shapes.items[code - RECORD_FIRST_SHAPE], records, step);
            return records->at <= records->end ? DECODED_STEP : DECODED_DAMAGE;
        }
        if (code == RECORD_FORGET)
            decoder->shapes.count = decoder->shape_ops.count = decoder->next_shapes_ops = 0;
        else
            valid = code == RECORD_OP ? take_op(decoder, &records->at)
                                      : code == RECORD_SHAPE && take_shape(decoder, &records->at);
    }
    return DECODED_DAMAGE;
}

enum decoded journal_decode(struct journal_decoder *decoder, struct records *records,
                            struct recorded_step *step)
{
    return decoder->journal->header.version == 1 ? decode_version_1(decoder, records, step)
                                                 : decode_version_2(decoder, records, step);
}

void journal_decoder_free(struct journal_decoder *decoder)
{
    ARRAY_FREE(&decoder->ops);
    ARRAY_FREE(&decoder->shapes);
    ARRAY_FREE(&decoder->shape_ops);
}
