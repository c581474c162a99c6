/* What a trace shows of its MPI library's eager limit: the size from which a standard send waits
 * for its receive to be posted. Every replay notes it as it matches the messages. */
#ifndef SIMULATOR_REPLAY_EAGER_LIMIT_H
#define SIMULATOR_REPLAY_EAGER_LIMIT_H

#include "formats/model/trace.h"

/* Briefer waits may be coincidence. Smaller sends are left out as every library sends them at once.
 */
enum { LEAST_EAGER_LIMIT_BYTES = 257, LEAST_EAGER_WAIT_NS = 2000 };

/* A library has one limit within a node, and another between nodes. */
struct eager_evidence {
    struct link_evidence {
        uint64_t largest_eager_bytes; /* of the sends that ended before their receive was posted */
        uint64_t least_waiting_bytes[64]; /* for each power of two: the smallest that waited */
    } links[2];
};

static inline bool send_shows_eager_limit(const struct op *op)
{
    return op->kind == OP_SEND && op->bytes >= LEAST_EAGER_LIMIT_BYTES &&
           !(op->mode & (MODE_SYNCHRONOUS | MODE_BUFFERED | MODE_DETACHED | MODE_SIGNAL));
}

static inline void eager_note_wait(struct link_evidence *evidence, uint64_t bytes)
{
    uint64_t *least = &evidence->least_waiting_bytes[63 - __builtin_clzll(bytes)];
    *least = *least ? MINIMUM(*least, bytes) : bytes;
}

static inline void eager_evidence_merge(struct eager_evidence *all,
                                        const struct eager_evidence *some)
{
    for (size_t link = 0; link < COUNT_OF(all->links); link++) {
        struct link_evidence *sum = &all->links[link];
        const struct link_evidence *part = &some->links[link];
        sum->largest_eager_bytes = MAXIMUM(sum->largest_eager_bytes, part->largest_eager_bytes);
        for (size_t i = 0; i < COUNT_OF(part->least_waiting_bytes); i++)
            if (part->least_waiting_bytes[i])
                eager_note_wait(sum, part->least_waiting_bytes[i]);
    }
}

static inline uint64_t eager_largest_bytes(const struct eager_evidence *evidence)
{
    return MAXIMUM(evidence->links[0].largest_eager_bytes, evidence->links[1].largest_eager_bytes);
}

/* The least size that waited, of those above all on their link that did not; `most_bytes` at most.
 */
static inline uint64_t eager_limit_shown(const struct eager_evidence *evidence, uint64_t most_bytes)
{
    for (size_t link = 0; link < COUNT_OF(evidence->links); link++) {
        const struct link_evidence *own = &evidence->links[link];
        for (size_t i = 0; i < COUNT_OF(own->least_waiting_bytes); i++)
            if (own->least_waiting_bytes[i] > own->largest_eager_bytes)
                most_bytes = MINIMUM(most_bytes, own->least_waiting_bytes[i]);
    }
    return most_bytes;
}

#endif
