/* The processes that a launcher started for one command. The first, the lead, runs the command as
 * it would alone. The others are its helpers, and do what it orders. Without a launcher the crew is
 * the lead alone. */
#ifndef COMMON_MPI_PROCESSES_H
#define COMMON_MPI_PROCESSES_H

#include "common/array.h"
#include "common/error.h"

enum order {
    REQUEST_QUIT,
    REQUEST_READ,
    REQUEST_MATCH,
    REQUEST_MEASURE,
    REQUEST_REPLAY,
    REQUEST_PACK,
    REQUEST_BLOCK, /* a question to one helper */
};

/* `module` provides the transport. processes_finish is due in any case. */
bool processes_start(const char *module, struct error *error);
void processes_finish(void);

unsigned process_count(void);
unsigned process_index(void);

/* What this process has sent to others. */
struct processes_traffic {
    uint64_t bytes, exchanges;
};

struct processes_traffic processes_traffic(void);

/* The lead begins a task with root_request, and a helper with worker_await. All then make the same
 * exchanges and end with processes_conclude. A process that fails goes straight to
 * processes_conclude, which makes the others' next exchange fail with its error. */
void root_request(enum order order, const void *arguments, size_t size);
enum order worker_await(byte_array *arguments);
bool processes_conclude(bool done, struct error *error);

enum addressee {
    TO_EACH, /* `parcels` has one for every process */
    TO_ALL,
    TO_ROOT,
};

/* Gives what each process sent here, which is valid until the next exchange, or NULL. */
const byte_array *processes_exchange(enum addressee to, const byte_array *parcels,
                                     struct error *error);

/* The same for one value from each to all. */
const byte_array *processes_allgather(const void *value, size_t size, struct error *error);

/* Any thread of the lead may ask. The helper answers with data, or with NULL and its error. */
bool root_ask(unsigned helper, const void *question, size_t size, byte_array *answer,
              struct error *error);
void worker_answer(const void *data, size_t size, const struct error *error);

#endif
