/* Appends finished steps to a thread, a block at a time, and keeps the thread's summary (its
 * begin, end, Init, Finalize and gaps) up to date. Readers of raw events want builder.h. */
#ifndef FORMATS_MODEL_ENCODER_H
#define FORMATS_MODEL_ENCODER_H

#include "formats/model/block.h"

struct staged_step {
    int64_t enter_ns, leave_ns;
    struct shape shape;
};

/* Where an op lies. While `block` is the thread's block count, the op is still staged. */
struct op_address {
    uint32_t block, index;
};

struct encoder {
    struct trace *trace;
    struct thread *thread;
    uint32_t block_steps;
    int64_t block_start_ns;
    ARRAY(struct staged_step) steps;
    ARRAY(struct op) ops;
    ARRAY(uint64_t) counters;

    /* Told where each MODE_OPEN op went when its block was sealed. May be NULL. */
    void (*on_open_op)(void *context, const struct op *op, uint32_t index);
    void *context;
};

/* The thread must be empty. Its first burst starts at `begin_ns`. */
void encoder_init(struct encoder *encoder, struct trace *trace, struct thread *thread,
                  int64_t begin_ns);
void encoder_free(struct encoder *encoder);

/* Seals the staged steps if they make a block. Call it only between steps. */
bool encoder_seal(struct encoder *encoder, struct error *error);

static inline bool encoder_make_room(struct encoder *encoder, struct error *error)
{
    bool full = encoder->steps.count >= encoder->block_steps ||
                encoder->ops.count >= 2 * (size_t)encoder->block_steps;
    return !full || encoder_seal(encoder, error);
}

/* Stages a step whose ops are the last `op_count` in encoder.ops. Times that go back are raised. */
bool encoder_stage(struct encoder *encoder, const struct step *step, uint32_t op_count,
                   struct error *error);

/* Makes room, copies the step's ops and stages it. */
bool encoder_append(struct encoder *encoder, const struct step *step, struct error *error);

#endif
