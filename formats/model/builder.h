/* Turns one thread's events into steps, for every reader but that of packs. It pairs the start and
 * end of each request, merges failed polls (polls.h), and makes a collective of MPI_Init. */
#ifndef FORMATS_MODEL_BUILDER_H
#define FORMATS_MODEL_BUILDER_H

#include "formats/model/requests.h"

#define NO_REQUEST UINT64_MAX

/* The `request` for builder_op, when the op comes from a trace that is loaded already. */
static inline uint64_t op_request_id(const struct op *op)
{
    return op->request ? (uint64_t)(op->mode & MODE_SHARED) << 32 | op->request : NO_REQUEST;
}

/* Must not be copied, as `requests` points to `encoder`. */
struct builder {
    struct encoder encoder;
    struct requests requests;
    uint32_t op_count; /* of the step under way */
    bool after_failed_poll;
};

/* `single_threaded` says that the rank has no other thread. */
void builder_init(struct builder *builder, struct trace *trace, struct thread *thread,
                  int64_t begin_ns, bool single_threaded);
void builder_free(struct builder *builder);

/* Adds an op, with a world rank as its peer, to the step under way. `request` is the producer's id
 * or NO_REQUEST; op->request is ignored. */
bool builder_op(struct builder *builder, const struct op *op, uint64_t request, int64_t time_ns,
                struct error *error);

/* Appends `step`, with the ops that builder_op has got since the last step in place of step->ops.
 */
bool builder_step(struct builder *builder, const struct step *step, struct error *error);

/* Adds STEP_END, with the last burst's counters if there are any, and seals the thread. */
bool builder_finish(struct builder *builder, int64_t end_ns, const uint64_t *counters,
                    struct loose_ends *loose, struct error *error);

#endif
