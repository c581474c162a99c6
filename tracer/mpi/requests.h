/* Tracks the requests and matched messages that the application holds.
 *
 * A handle has a stack of entries, for two reasons. Libraries give one handle to all sends that
 * complete at once. And a completed request's handle may go to another thread before its old entry
 * is removed. */
#ifndef TRACER_MPI_REQUESTS_H
#define TRACER_MPI_REQUESTS_H

#include "tracer/mpi/call.h"

enum request_space { SPACE_REQUEST, SPACE_MESSAGE };

struct request {
    struct op op;               /* as it was posted, with its id; OP_NONE for plain file access */
    uint32_t send_id;           /* of the other half of an Isendrecv, or 0 */
    uint32_t partitions, ready; /* of a partitioned send, which is active once all are ready */
    bool persistent, active, cancelled, file;
    bool envelope_known; /* `op` has the source, tag and size, so the status is not read */
};

/* Never 0. */
uint32_t request_new_id(struct recording_thread *thread);

/* The number of the newest entry. Read it before a call that may complete requests, so that
 * request_take can skip entries that other threads add meanwhile. */
uint64_t requests_serial(void);

/* False if memory runs out or the handle's stack is full. */
bool request_add(enum request_space space, word handle, const struct request *request);

/* Copies the newest entry up to `serial`, and removes it. A persistent one only becomes inactive,
 * unless the call `frees` it. */
bool request_take(enum request_space space, word handle, uint64_t serial, bool frees,
                  struct request *request);

/* Copies the newest entry, and makes it inactive. */
bool request_deactivate(word handle, struct request *request);

/* Each gives a copy, and true if the request is now posted. */
bool request_start(struct recording_thread *thread, word handle, struct request *request);
bool request_add_ready(word handle, uint32_t partitions, struct request *request);

void request_cancel(word handle);

/* By the call's flags, records the op as complete, records it as posted, or keeps it for
 * MPI_Start. */
void request_issue(struct call *call, struct request *request);

/* Records that the request is posted. */
void request_record_post(struct recording_thread *thread, const struct request *request);

#endif
