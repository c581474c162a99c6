/* A trace that is spread over a crew. Every process knows all definitions and the outline of every
 * thread, and holds the steps of its own block of ranks. The lead can read any thread: its cursors
 * fetch the others' blocks one by one. */
#ifndef FORMATS_MODEL_PARTITION_H
#define FORMATS_MODEL_PARTITION_H

#include "common/mpi/processes.h"
#include "formats/model/trace.h"

static inline unsigned partition_owner(const struct trace *trace, int32_t rank)
{
    return (unsigned)((uint64_t)rank * process_count() / trace->ranks.count);
}

/* True of all ranks if the trace is not spread. */
static inline bool partition_owns(const struct trace *trace, int32_t rank)
{
    return !trace->storage.partitioned || partition_owner(trace, rank) == process_index();
}

/* An exchange, once each process has read its own threads. */
bool partition_share_outlines(struct trace *trace, struct error *error);

static inline size_t thread_block_count(const struct thread *thread)
{
    return thread->blocks.count + thread->remote.count;
}

/* The bytes of a block, wherever it is: its own if it is in memory, else those of `buffer`. */
const uint8_t *thread_block(const struct trace *trace, const struct thread *thread, size_t index,
                            byte_array *buffer, struct error *error);

/* A helper's part in that. */
void partition_answer(const struct trace *trace, const byte_array *question);

#endif
