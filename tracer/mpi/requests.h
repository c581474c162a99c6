/* The requests and matched messages that the application holds.
 *
 * Libraries give one handle to all sends that were complete at once, so a handle has a stack of
 * entries. The same stack covers a handle that another thread is given before the thread that
 * completed it has got here. */
#ifndef TRACER_MPI_REQUESTS_H
#define TRACER_MPI_REQUESTS_H

#include "tracer/mpi/call.h"

enum request_space { SPACE_REQUEST, SPACE_MESSAGE };

struct request {
    struct op op;     /* as it was posted, with its id; OP_NONE for plain file access */
    uint32_t send_id; /* of the other half of an Isendrecv, or 0 */
    bool persistent, active, cancelled, file;
    bool envelope_known; /* its status need not, or cannot, be asked */
};

/* Never 0. */
uint32_t request_new_id(void);

/* Read it before a call that may complete requests, and pass it on to those below. */
uint64_t requests_mark(void);

/* False if it is not kept. */
bool request_add(enum request_space space, word handle, const struct request *request);

/* Gives the entry as it was. It is removed; a persistent one, unless `frees`, only becomes
 * inactive. */
bool request_take(enum request_space space, word handle, uint64_t mark, bool frees,
                  struct request *request);

/* Likewise, but the entry stays, and is inactive. */
bool request_settle(word handle, struct request *request);

bool request_start(word handle, struct request *request);
void request_cancel(word handle);

/* Records the op as the call's flags have it: as done, as posted, or kept for MPI_Start. */
void request_issue(struct call *call, struct request *request);

/* Records that the request is posted. */
void request_record_post(struct recording_thread *thread, const struct request *request);

#endif
