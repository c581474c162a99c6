/* Pairs the op that posts each non-blocking request with the op that completes it, while a thread
 * is read. Receives match in the order of posting, but a trace gives their source and tag only at
 * the completion. Those are then written back into the posting op, even in a sealed block. */
#ifndef FORMATS_MODEL_REQUESTS_H
#define FORMATS_MODEL_REQUESTS_H

#include "common/map.h"
#include "formats/model/encoder.h"

/* The posting or the completion of a request, whose other end has not been seen yet. */
struct request_end {
    struct op op; /* OP_NONE in a free slot */
    uint64_t id;  /* of the request, as the trace file gives it */
    int64_t time_ns;
    struct thread *thread;
    struct op_address address;
};

/* The ends that are still unpaired when their thread has been read, of all threads. A request may
 * be posted by one thread of a rank and completed by another. */
struct loose_ends {
    pthread_mutex_t lock;
    ARRAY(struct request_end) ends;
    uint64_t open_receives;
    bool overflowed;
};

struct requests {
    struct encoder *encoder;
    bool alone;      /* its rank has no other thread */
    bool overflowed; /* open requests were given up to stay within --memory */
    struct map slot_of_id;
    ARRAY(struct request_end) slots; /* an op's `request` is its slot + 1 */
    id_array free_slots;
    size_t slot_limit;
    uint64_t open_receives;
};

void requests_init(struct requests *requests, struct encoder *encoder, bool alone);
void requests_free(struct requests *requests);

/* `op` must be the encoder's last buffered op. `id` is the request's number in the trace file. */
bool requests_post(struct requests *requests, struct op *op, uint64_t id, struct error *error);
bool requests_complete(struct requests *requests, struct op *op, uint64_t id, int64_t time_ns,
                       struct error *error);

/* Moves the unpaired ends to `loose`. Call it after the thread's last block is sealed. */
bool requests_hand_over(struct requests *requests, struct loose_ends *loose, struct error *error);

/* Call it after all threads are read. Pairs the ends that are on different threads of one rank, and
 * turns the rest into ops without a request. */
bool loose_ends_join(struct loose_ends *loose, struct trace *trace, struct error *error);

#endif
