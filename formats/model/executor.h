/* Runs one task on several parts of a trace at once. A part is a run of consecutive ranks. Under a
 * launcher it is what one process holds (partition.h), and otherwise it has a thread to itself.
 * A task is the same code for both: it shares no memory with the other parts, and exchanges buffers
 * (common/buffer.h) with them. Walks (walk.h) and replays are built on this. */
#ifndef FORMATS_MODEL_EXECUTOR_H
#define FORMATS_MODEL_EXECUTOR_H

#include "common/buffer.h"
#include "formats/model/partition.h"

struct thread_parts;

struct part {
    const struct trace *trace;
    unsigned index, count;
    size_t first_rank, end_rank;
    byte_array *outboxes; /* what the next exchange sends to each part */

    /* For executor.c alone. */
    struct thread_parts *shared; /* NULL if the parts are processes */
    unsigned exchanges;
    byte_array *inboxes;
};

/* Only part 0 gets `result`, and the others NULL. If a part fails, all do, with its error. */
typedef bool part_task(struct part *part, const void *input, void *result, struct error *error);

/* For `threads`: a part for each process that holds ranks of the trace. */
enum { ON_ALL_PROCESSES = 0 };

/* Runs the task on up to `threads` threads of this process. With ON_ALL_PROCESSES the others get a
 * copy of the input, in which pointers mean nothing. */
bool executor_run(const struct trace *trace, unsigned threads, part_task *task,
                  const byte_array *input, void *result, struct error *error);

/* Sends the outboxes, and empties them. Every part must call it equally often. Gives what each part
 * sent to this one, which is valid until the next exchange. NULL if another part has failed, and
 * the task must then return false. */
const byte_array *part_exchange(struct part *part, struct error *error);

static inline unsigned part_owner(const struct part *part, int32_t rank)
{
    return (unsigned)((uint64_t)rank * part->count / part->trace->ranks.count);
}

static inline bool part_owns(const struct part *part, int32_t rank)
{
    return (size_t)rank - part->first_rank < part->end_rank - part->first_rank;
}

/* The indices of the part's threads, in the order of the trace, and so with the main threads first.
 * The caller frees it. */
id_array part_threads(const struct part *part);

#endif
