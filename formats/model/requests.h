/* Ties the two ends of each request together while a thread is read. A receive learns its envelope
 * only when it completes but matches in the order of posting, so the posting op is patched then. */
#ifndef FORMATS_MODEL_REQUESTS_H
#define FORMATS_MODEL_REQUESTS_H

#include "common/map.h"
#include "formats/model/encoder.h"

/* One end of a request whose other end has not been seen. */
struct request_end {
    struct op op; /* OP_NONE in a free slot */
    uint64_t id;
    int64_t time_ns;
    struct thread *thread;
    struct op_address address;
};

/* What the threads of one trace leave over: ends that may belong to another thread of their rank.
 */
struct loose_ends {
    pthread_mutex_t lock;
    ARRAY(struct request_end) ends;
    uint64_t open_receives;
    bool overflowed;
};

#define LOOSE_ENDS_INIT                                                                            \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                          \
    }

struct requests {
    struct encoder *encoder;
    bool alone; /* its rank has no other thread */
    bool overflowed;
    struct map slot_of_id;
    ARRAY(struct request_end) slots; /* an op's `request` is its slot + 1 */
    id_array free_slots;
    size_t slot_limit;
    uint64_t open_receives;
};

void requests_init(struct requests *requests, struct encoder *encoder, bool alone);
void requests_free(struct requests *requests);

/* `op` is the last staged one, and posts or completes the request with the producer's `id`. */
bool requests_post(struct requests *requests, struct op *op, uint64_t id, struct error *error);
bool requests_complete(struct requests *requests, struct op *op, uint64_t id, int64_t time_ns,
                       struct error *error);

/* After the thread's last block is sealed. */
bool requests_hand_over(struct requests *requests, struct loose_ends *loose, struct error *error);

/* After all threads are read: pairs what can be paired, and settles the rest. */
bool loose_ends_join(struct loose_ends *loose, struct trace *trace, struct error *error);
void loose_ends_free(struct loose_ends *loose);

#endif
