/* What a trace shows of its MPI library's eager limit: the size from which a standard send waits
 * for its receive to be posted. Every replay notes it as it matches the messages. */
#ifndef SIMULATOR_REPLAY_EAGER_LIMIT_H
#define SIMULATOR_REPLAY_EAGER_LIMIT_H

#include "formats/model/trace.h"

/* Briefer waits may be coincidence. Smaller sends are left out as every library sends them at once.
 */
enum { LEAST_EAGER_LIMIT_BYTES = 257, LEAST_EAGER_WAIT_NS = 2000 };

/* A send that is watched stays in memory until it is completed. So of a thread's open requests,
 * only that many are looked at. */
enum { MOST_WATCHED_REQUESTS = 128 };

/* A library has one limit within a node, and another between nodes. */
enum { EAGER_LINKS = 2, SIZE_CLASSES = 64 };

struct eager_evidence {
    /* For each power of two: the sends that waited, and those that ended before their receive was
     * posted. */
    struct size_evidence {
        uint64_t waiting, least_waiting_bytes;
        uint64_t eager, largest_eager_bytes;
    } sizes[EAGER_LINKS][SIZE_CLASSES];
};

static inline bool send_shows_eager_limit(const struct op *op)
{
    return op->kind == OP_SEND && op->bytes >= LEAST_EAGER_LIMIT_BYTES &&
           op->request <= MOST_WATCHED_REQUESTS &&
           !(op->mode & (MODE_SYNCHRONOUS | MODE_BUFFERED | MODE_DETACHED | MODE_SIGNAL));
}

void eager_note_send(struct eager_evidence *evidence, bool leaves_node, uint64_t bytes,
                     bool has_waited);
void eager_evidence_merge(struct eager_evidence *all, const struct eager_evidence *some);

/* The largest size that is sent without waiting, or 0. */
uint64_t eager_largest_bytes(const struct eager_evidence *evidence);

/* The least size that waited, of those above all on their link that do not; `most_bytes` at most.
 */
uint64_t eager_limit_shown(const struct eager_evidence *evidence, uint64_t most_bytes);

#endif
