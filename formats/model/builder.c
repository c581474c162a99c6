#include "formats/model/builder.h"

#include "formats/model/polls.h"

void builder_init(struct builder *builder, struct trace *trace, struct thread *thread,
                  int64_t begin_ns, bool single_threaded)
{
    *builder = (struct builder){0};
    encoder_init(&builder->encoder, trace, thread, begin_ns);
    requests_init(&builder->requests, &builder->encoder, single_threaded);
}

void builder_free(struct builder *builder)
{
    requests_free(&builder->requests);
    encoder_free(&builder->encoder);
}

bool builder_op(struct builder *builder, const struct op *op, uint64_t request, int64_t time_ns,
                struct error *error)
{
    struct encoder *encoder = &builder->encoder;
    if (builder->op_count == 0 && !encoder_make_room(encoder, error))
        return false;
    if (++builder->op_count > MAX_STEP_OPS)
        return FAIL(error, "a call of rank %d has more than the limit of %u operations",
                    encoder->thread->rank, MAX_STEP_OPS);
    ARRAY_RESERVE(&encoder->ops, encoder->ops.count + 1);
    struct op *buffered = &encoder->ops.items[encoder->ops.count++];
    op_copy(buffered, op);
    buffered->request = 0;
    buffered->mode = op->mode & (uint8_t) ~(MODE_OPEN | MODE_SHARED);
    if (op_completes(op))
        return requests_complete(&builder->requests, buffered, request, time_ns, error);
    if (op_posts(op) && request != NO_REQUEST && !(op->kind == OP_SEND && op->mode & MODE_DETACHED))
        return requests_post(&builder->requests, buffered, request, error);
    return true;
}

/* Makes a failed poll part of the one before, if it follows closely enough. */
static bool merge_poll(struct encoder *encoder, const struct step *step)
{
    int64_t gap_ns = MAXIMUM(step->enter_ns - encoder->thread->end_ns, 0);
    if (!polls_are_one_wait((uint64_t)gap_ns, POLL_GAP_NS))
        return false;
    struct buffered_step *last = ARRAY_LAST(&encoder->steps);
    if (last->shape.op_count == 0)
        ARRAY_PUSH(&encoder->ops, POLLS_FIRST);
    last->shape.op_count = 1;
    polls_add(ARRAY_LAST(&encoder->ops), gap_ns);
    encoder->thread->end_ns = last->leave_ns = MAXIMUM(step->leave_ns, last->leave_ns);
    return true;
}

/* Makes a nap part of the failed poll before it. Only the counter of CPU time can show one here. */
static bool merge_nap(struct builder *builder, const struct step *step)
{
    struct encoder *encoder = &builder->encoder;
    uint32_t cpu_time = names_find(&encoder->trace->counters, COUNTER_CPU_TIME);
    int64_t nap_ns = step->enter_ns - encoder->thread->end_ns;
    if (cpu_time == NO_ID || nap_ns <= 0 || !encoder->steps.count ||
        !burst_is_nap((uint64_t)nap_ns, step->counters[cpu_time]))
        return false;
    struct buffered_step *last = ARRAY_LAST(&encoder->steps);
    if (!last->shape.op_count && !builder->op_count) {
        ARRAY_PUSH(&encoder->ops, POLLS_FIRST);
        last->shape.op_count = 1;
    }
    if (last->shape.op_count)
        encoder->ops.items[last->shape.first_op].gaps_ns += nap_ns;
    encoder->thread->end_ns = last->leave_ns = step->enter_ns;
    return true;
}

/* Most tools record MPI_Init as a plain call, but it is a collective over all ranks. */
static bool mark_init(struct builder *builder, const struct step *step, struct error *error)
{
    struct op init = {.kind = OP_COLLECTIVE,
                      .collective = COLLECTIVE_INIT,
                      .comm = builder->encoder.trace->world,
                      .peer = PEER_NONE};
    struct op *ops = builder->encoder.ops.items;
    size_t end = builder->encoder.ops.count;
    for (size_t i = end - builder->op_count; i < end; i++) {
        if (ops[i].kind == OP_COLLECTIVE && !ops[i].request) {
            ops[i] = init;
            return true;
        }
    }
    return builder_op(builder, &init, NO_REQUEST, step->enter_ns, error);
}

bool builder_step(struct builder *builder, const struct step *step, struct error *error)
{
    struct encoder *encoder = &builder->encoder;
    const struct routine *routine = &encoder->trace->routines.items[step->routine];
    bool polls = step->kind == STEP_CALL && routine->role == ROLE_POLL;
    struct step uncounted;
    if (builder->after_failed_poll && step->counters && merge_nap(builder, step)) {
        uncounted = *step;
        uncounted.counters = NULL;
        step = &uncounted;
    }
    if (polls && builder->op_count == 0 && builder->after_failed_poll && merge_poll(encoder, step))
        return true;
    if (step->kind == STEP_CALL && routine->collective == COLLECTIVE_INIT &&
        !mark_init(builder, step, error))
        return false;
    if (builder->op_count == 0 && !encoder_make_room(encoder, error))
        return false;
    builder->after_failed_poll =
        polls && (builder->op_count == 0 ||
                  (builder->op_count == 1 && ARRAY_LAST(&encoder->ops)->kind == OP_POLLS));
    uint32_t op_count = builder->op_count;
    builder->op_count = 0;
    return encoder_buffer(encoder, step, op_count, error);
}

bool builder_finish(struct builder *builder, int64_t end_ns, const uint64_t *counters,
                    struct loose_ends *loose, struct error *error)
{
    struct step end = {
        .enter_ns = end_ns, .leave_ns = end_ns, .kind = STEP_END, .counters = counters};
    return builder_step(builder, &end, error) && encoder_seal(&builder->encoder, error) &&
           requests_hand_over(&builder->requests, loose, error);
}
