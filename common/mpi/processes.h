/* Communication between the analysis processes: the copies of poptrace that mpirun or srun started
 * for one command. Process 0, the root, runs the command as it would alone. The others are workers,
 * which wait for its requests. Without a launcher there is only the root. */
#ifndef COMMON_MPI_PROCESSES_H
#define COMMON_MPI_PROCESSES_H

#include "common/array.h"
#include "common/error.h"

/* Loads the shared object `module` (see transport.h) and initializes MPI. Call processes_finish
 * even if this fails. */
bool processes_start(const char *module, struct error *error);
void processes_finish(void);

unsigned process_count(void);
unsigned process_index(void);

/* What this process has sent to others. */
struct processes_traffic {
    uint64_t bytes, exchanges;
};

struct processes_traffic processes_traffic(void);

/* A worker's main loop. It returns when the root calls processes_stop_workers. `run_task` gets the
 * request of each processes_begin_task. `answer` gets the question of each processes_ask, and
 * returns `*size` bytes, or NULL and an error; it may keep them in `buffer`. */
void processes_serve(bool (*run_task)(byte_array *request, struct error *error),
                     const void *(*answer)(const void *question, byte_array *buffer, size_t *size,
                                           struct error *error));
void processes_stop_workers(void);

/* A task is work that all processes do together. The root begins it by sending `request` to every
 * worker, does its own part, and ends it. processes_end_task is false if any process failed, and
 * then gives that process's error. Other threads of the root wait until the task has ended. */
void processes_begin_task(const byte_array *request);
bool processes_end_task(bool succeeded, struct error *error);

enum recipients {
    TO_EACH, /* buffers[i] goes to process i */
    TO_ALL,  /* buffers[0] goes to every process */
};

/* A collective operation, which every process must call in the same order. Returns one buffer for
 * each process, with what that sent here; they are valid until the next exchange. Returns NULL if
 * another process has failed in the task, which the caller must then leave too. */
const byte_array *processes_exchange(enum recipients to, const byte_array *buffers,
                                     struct error *error);

/* An exchange in which each process sends one value to all. */
const byte_array *processes_allgather(const void *value, size_t size, struct error *error);

/* Sends a question to one worker and waits for its answer. Any thread of the root may ask, but not
 * from within a task. */
bool processes_ask(unsigned worker, const void *question, size_t size, byte_array *answer,
                   struct error *error);

#endif
