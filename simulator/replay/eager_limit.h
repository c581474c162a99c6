/* What a trace shows of its MPI library's eager limit: the size from which a standard send waits
 * for its receive to be posted. Every replay notes it as it matches the messages. */
#ifndef SIMULATOR_REPLAY_EAGER_LIMIT_H
#define SIMULATOR_REPLAY_EAGER_LIMIT_H

#include "formats/model/trace.h"

/* Smaller sends and briefer waits may be coincidence. */
enum { LEAST_EAGER_LIMIT_BYTES = 1024, LEAST_EAGER_WAIT_NS = 2000 };

struct eager_evidence {
    uint64_t largest_eager_bytes;     /* of the sends that ended before their receive was posted */
    uint64_t least_waiting_bytes[64]; /* for each power of two: the smallest send that waited */
};

static inline bool send_shows_eager_limit(const struct op *op)
{
    return op->kind == OP_SEND && op->bytes >= LEAST_EAGER_LIMIT_BYTES &&
           !(op->mode & (MODE_SYNCHRONOUS | MODE_BUFFERED | MODE_DETACHED | MODE_SIGNAL));
}

static inline void eager_note_wait(struct eager_evidence *evidence, uint64_t bytes)
{
    uint64_t *least = &evidence->least_waiting_bytes[63 - __builtin_clzll(bytes)];
    *least = *least ? MINIMUM(*least, bytes) : bytes;
}

static inline void eager_evidence_merge(struct eager_evidence *all,
                                        const struct eager_evidence *some)
{
    all->largest_eager_bytes = MAXIMUM(all->largest_eager_bytes, some->largest_eager_bytes);
    for (size_t i = 0; i < COUNT_OF(some->least_waiting_bytes); i++)
        if (some->least_waiting_bytes[i])
            eager_note_wait(all, some->least_waiting_bytes[i]);
}

/* The least size that waited, of those above all that did not; and `most_bytes` at most. */
static inline uint64_t eager_limit_shown(const struct eager_evidence *evidence, uint64_t most_bytes)
{
    for (size_t i = 0; i < COUNT_OF(evidence->least_waiting_bytes); i++)
        if (evidence->least_waiting_bytes[i] > evidence->largest_eager_bytes)
            return MINIMUM(most_bytes, evidence->least_waiting_bytes[i]);
    return most_bytes;
}

#endif
