/* Appends steps to a thread. They are first buffered as plain structs. When there are enough, they
 * are sealed: encoded as one block and put in the trace's store. The encoder also keeps the times
 * and counts in `struct thread` up to date. File readers use builder.h. */
#ifndef FORMATS_MODEL_ENCODER_H
#define FORMATS_MODEL_ENCODER_H

#include "formats/model/block.h"

struct buffered_step {
    int64_t enter_ns, leave_ns;
    struct shape shape;
};

/* Where an op is: op number `index` of block number `block`. If the thread does not have that block
 * yet, the op is still buffered and `index` refers to encoder.ops. */
struct op_address {
    uint32_t block, index;
};

struct encoder {
    struct trace *trace;
    struct thread *thread;
    uint32_t block_steps;
    int64_t block_start_ns;
    ARRAY(struct buffered_step) steps;
    ARRAY(struct op) ops;
    ARRAY(uint64_t) counters;
    ARRAY(struct stack_sample) samples;

    /* Sealing moves ops. This is then called with the new index of each op that has MODE_OPEN, so
     * that it can be filled in later. May be NULL. */
    void (*on_open_op)(void *context, const struct op *op, uint32_t index);
    void *context;
};

/* The thread must be empty. Its first burst starts at `begin_ns`. */
void encoder_init(struct encoder *encoder, struct trace *trace, struct thread *thread,
                  int64_t begin_ns);
void encoder_free(struct encoder *encoder);

/* Makes a block of the buffered steps, if there are any. Every buffered op must belong to one. */
bool encoder_seal(struct encoder *encoder, struct error *error);

/* Seals the buffered steps if they fill a block. */
static inline bool encoder_make_room(struct encoder *encoder, struct error *error)
{
    bool full = encoder->steps.count >= encoder->block_steps ||
                encoder->samples.count >= encoder->block_steps ||
                encoder->ops.count >= 2 * (size_t)encoder->block_steps;
    return !full || encoder_seal(encoder, error);
}

/* Buffers a step whose ops are the last `op_count` in encoder.ops. A step that begins before the
 * end of the previous one is moved to that end. */
bool encoder_buffer(struct encoder *encoder, const struct step *step, uint32_t op_count,
                    struct error *error);

/* Buffers a sample, before the step that ends its burst. One that is out of order is dropped. */
void encoder_sample(struct encoder *encoder, int64_t time_ns, uint32_t site);

/* Buffers the samples of the burst before the cursor's step that lie within `window`, for the copy
 * of that step which follows. They are moved by `shift_ns`. */
struct cursor;
void encoder_copy_samples(struct encoder *encoder, const struct cursor *cursor,
                          struct interval window, int64_t shift_ns);

/* Makes room, copies the step's ops and buffers it. */
bool encoder_append(struct encoder *encoder, const struct step *step, struct error *error);

#endif
